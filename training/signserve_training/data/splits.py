"""Holds clips out for validation: whole signers where they are known, as new people are what a model will meet."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from signserve_training.console import console
from signserve_training.data.dataset import Clip

_MAX_HELD = 0.4  # of the clips, when they go by whole recordings


def assign_splits(clips: list[Clip], val_share: float, seed: int) -> list[Clip]:
    """Given splits are kept. Clips without one train, less `val_share` of the training clips if none validate."""
    clips = [replace(clip, split=clip.split or "train") for clip in clips]
    if not any(clip.split == "val" for clip in clips):
        pool = [n for n, clip in enumerate(clips) if clip.split == "train"]
        rng = np.random.default_rng(seed)
        if any(clips[n].recording for n in pool):
            held = _hold_out_recordings(clips, pool, val_share, rng)
        else:
            by_signer = all(clips[n].signer for n in pool) and _hold_out(
                clips, pool, val_share, rng, whole_signers=True
            )
            held = by_signer or _hold_out(clips, pool, val_share, rng, whole_signers=False)
        for n in held:
            clips[n] = replace(clips[n], split="val")
    # A sign is of no use without a clip to learn it from. Test clips are never taken for that.
    trained = {clip.gloss for clip in clips if clip.split == "train"}
    _warn_of_shared_recordings(clips)
    return [
        replace(c, split="train") if c.split == "val" and c.gloss not in trained and not c.recording else c
        for c in clips
    ]


def _warn_of_shared_recordings(clips: list[Clip]) -> None:
    splits = Counter(recording for recording, _ in {(clip.recording, clip.split) for clip in clips if clip.recording})
    for recording in sorted(recording for recording, count in splits.items() if count > 1):
        console.print(f"{recording.name} was given several splits. Scores on it will be higher than on new recordings.")


def _hold_out_recordings(clips: list[Clip], pool: list[int], share: float, rng: np.random.Generator) -> list[int]:
    """Whole ones, since neighbouring signs share a day, a camera and a signer. With several signers, all of one's."""
    signers = defaultdict(set)
    for n in pool:
        signers[clips[n].recording or clips[n].name].add(clips[n].signer)
    known = [signer for each in signers.values() for signer in each]
    by_signer = all(known) and len(known) == len(signers) and len(set(known)) > 2
    groups = defaultdict(list)
    for n in pool:
        groups[clips[n].signer if by_signer else clips[n].recording or clips[n].name].append(n)
    held: list[int] = []
    for group in _shuffled(groups.values(), rng):
        if share and not _is_enough(held, group, share * len(pool)) and len(held) + len(group) <= _MAX_HELD * len(pool):
            held += group
    return held


def _hold_out(
    clips: list[Clip], pool: list[int], share: float, rng: np.random.Generator, *, whole_signers: bool
) -> list[int]:
    groups: defaultdict[str | int | None, list[int]] = defaultdict(list)
    for n in pool:
        groups[clips[n].signer if whole_signers else clips[n].duplicate_group or n].append(n)
    totals = Counter(clips[n].gloss for n in pool)
    # Single clips are spread evenly over the signs; a signer may take up to half of a sign's clips.
    room = {gloss: n // 2 if whole_signers else min(round(n * share + 0.2), n // 2) for gloss, n in totals.items()}
    held: list[int] = []
    for group in _shuffled(groups.values(), rng):
        wanted = Counter(clips[n].gloss for n in group)
        enough = whole_signers and _is_enough(held, group, share * len(pool))
        if share and not enough and all(count <= room[gloss] for gloss, count in wanted.items()):
            held += group
            room.update({gloss: room[gloss] - count for gloss, count in wanted.items()})
    return held


def _shuffled(groups: Iterable[list[int]], rng: np.random.Generator) -> list[list[int]]:
    listed = list(groups)
    return [listed[n] for n in rng.permutation(len(listed))]


def _is_enough(held: list[int], group: list[int], wanted: float) -> bool:
    """Whether the count is nearer to what is wanted without the group than with it."""
    return bool(held) and len(held) + len(group) / 2 > wanted
