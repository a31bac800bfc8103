"""Holds clips out for validation: whole signers where they are known, as new people are what a model will meet."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from signserve.bundles.migrations import pooled_splits_knew_signers
from signserve_training.console import console
from signserve_training.data.dataset import Clip
from signserve_training.grouping import grouped

Signers = Sequence[str | None]

_MAX_HELD = 0.4  # of the clips, when they go by whole recordings


def with_few_takes(clips: list[Clip], most: int) -> list[Clip]:
    """Keeps `most` of one signer's training takes of a word, spread over them all."""
    spare: set[int] = set()
    training = (n for n, clip in enumerate(clips) if clip.signer and clip.split in (None, "train"))
    for rows in grouped(training, lambda n: (clips[n].signer, clips[n].gloss, clips[n].variant)).values():
        spare |= set(rows) - {rows[n * len(rows) // most] for n in range(most)}
    return [clip for n, clip in enumerate(clips) if n not in spare]


def assign_splits(
    clips: list[Clip], val_share: float, seed: int, *, pooled: bool = False, learn_from_val: bool = True
) -> list[Clip]:
    """Given splits are kept, and other clips train. A data set with no `val` clip gives `val_share` of its `train`.

    `pooled` is for a run whose checkpoint has `pooled_splits`.
    """
    clips = [replace(clip, split=clip.split or "train") for clip in clips]
    for rows in grouped(range(len(clips)), lambda n: "" if pooled else clips[n].dataset).values():
        if val_share and not any(clips[n].split == "val" for n in rows):
            pool = [n for n in rows if clips[n].split == "train"]
            for n in _hold_out([clips[n] for n in pool], val_share, np.random.default_rng(seed), pooled):
                clips[pool[n]] = replace(clips[pool[n]], split="val")
    splits = Counter(recording for recording, _ in {(clip.recording, clip.split) for clip in clips if clip.recording})
    for recording in sorted(recording for recording, count in splits.items() if count > 1):
        console.print(f"{recording.name} was given several splits. Scores on it will be higher than on new recordings.")
    if not learn_from_val:
        return clips
    # A sign is of no use without a clip to learn it from. Test clips are never taken for that.
    trained = {clip.gloss for clip in clips if clip.split == "train"}
    return [
        replace(c, split="train") if c.split == "val" and c.gloss not in trained and not c.recording else c
        for c in clips
    ]


def split_non_signs(clips: list[Clip], signs: list[Clip], val_share: float, seed: int) -> list[Clip]:
    """They go with a signer whose `signs` were held out. A data set with nothing else is split like any other."""
    held = {c.person for c in signs if c.split == "val"} - {c.person for c in signs if c.split == "train"} - {None}
    settled = {clip.dataset for clip in signs} | {clip.dataset for clip in clips if clip.split == "val"}
    drawn = iter(assign_splits([clip for clip in clips if clip.dataset not in settled], val_share, seed))
    clips = [clip if clip.dataset in settled else next(drawn) for clip in clips]
    return [replace(clip, split="val") if clip.person in held and clip.split != "test" else clip for clip in clips]


def _hold_out(clips: list[Clip], share: float, rng: Generator, pooled: bool) -> list[int]:
    files = [clip.recording or clip.name for clip in clips] if any(clip.recording for clip in clips) else None
    signers = [clip.signer or None for clip in clips]
    if pooled and not pooled_splits_knew_signers(signers, files):
        signers = [None] * len(clips)
    return _hold_out_recordings(files, signers, share, rng) if files else _hold_out_clips(clips, signers, share, rng)


def _hold_out_recordings(files: Sequence[Hashable], signers: Signers, share: float, rng: Generator) -> list[int]:
    """Whole ones, since neighbouring signs share a day, a camera and a signer. With several signers, all of one's."""
    joined: dict[Hashable, Hashable] = {}  # two people in one recording go together, with all their other recordings

    def root(key: Hashable) -> Hashable:
        return root(joined[key]) if key in joined else key

    def take(groups: list[list[int]]) -> list[int]:
        held: list[int] = []
        for group in groups:
            if not _is_enough(held, group, share * len(files)) and len(held) + len(group) <= _MAX_HELD * len(files):
                held += group
        return held

    if len(set(signers) - {None}) > 2:
        for file, signer in zip(files, signers, strict=True):
            if signer and root(file) != root((signer,)):
                joined[root(file)] = root((signer,))
        people = _shuffled_groups(range(len(files)), lambda n: root(files[n]), rng)
        # A recording with no signer comes last, since it may be of someone who trains.
        if held := take(sorted(people, key=lambda group: not any(signers[n] for n in group))):
            return held
    return take(_shuffled_groups(range(len(files)), files.__getitem__, rng))


def _hold_out_clips(clips: list[Clip], signers: Signers, share: float, rng: Generator) -> list[int]:
    """Whole signers. Clips with none may be by anyone, so they train, unless the signers give too few."""

    def take(groups: list[list[int]], room: Counter[str], wanted: float) -> list[int]:
        held: list[int] = []
        for group in groups:
            glosses = Counter(clips[n].gloss for n in group)
            if not _is_enough(held, group, wanted) and all(count <= room[gloss] for gloss, count in glosses.items()):
                held += group
                room.subtract(glosses)
        return held

    rows = range(len(clips))
    # A signer may take up to half of a sign's clips; single clips are spread evenly over the signs.
    halves = Counter({gloss: n // 2 for gloss, n in Counter(clip.gloss for clip in clips).items()})
    held = take(_shuffled_groups((n for n in rows if signers[n]), signers.__getitem__, rng), halves, share * len(clips))
    if len(held) >= share * len(clips) / 2:
        return held
    nameless = [n for n in rows if not signers[n]]
    rest = nameless if held or len(nameless) > len(clips) / 2 else rows
    totals = Counter(clips[n].gloss for n in rest)
    room = Counter({gloss: min(round(n * share + 0.2), n // 2) for gloss, n in totals.items()})
    return held + take(_shuffled_groups(rest, lambda n: clips[n].duplicate_group or n, rng), room, np.inf)


def _shuffled_groups(rows: Iterable[int], key: Callable[[int], Hashable], rng: Generator) -> list[list[int]]:
    groups = list(grouped(rows, key).values())
    return [groups[n] for n in rng.permutation(len(groups))]


def _is_enough(held: list[int], group: list[int], wanted: float) -> bool:
    """Whether the count is nearer to what is wanted without the group than with it."""
    return bool(held) and len(held) + len(group) / 2 > wanted
