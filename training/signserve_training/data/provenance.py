"""Which clips and signers a model was made from, as digests in its bundle, so that a score on them can say so."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from signserve.bundles.bundle import Bundle, checksum
from signserve.bundles.manifest import BaseManifest
from signserve_training.data.dataset import Clip, Split
from signserve_training.data.fingerprint import content_digests

SPLITS = "splits.json"

_LENGTH = 12
_MAX_NAMED = 5


def _signer_digest(name: str) -> str:
    return checksum(name.casefold().encode(errors="replace"))[:_LENGTH]


def write_provenance(clips: Sequence[Clip]) -> bytes:
    """A clip of ready-made keypoints is known by its video too."""
    clips = [*clips, *(replace(clip, source=clip.video) for clip in clips if clip.video)]
    by_split: defaultdict[str, set[str]] = defaultdict(set)
    for clip, digest in zip(clips, content_digests(clips), strict=True):
        by_split[clip.split or "train"] |= {digest[:_LENGTH]} - {""}
    signers = {_signer_digest(clip.signer) for clip in clips if clip.signer and clip.split == "train"}
    document = {"clips": {split: sorted(each) for split, each in by_split.items()}, "signers": sorted(signers)}
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


@dataclass(frozen=True)
class Provenance:
    """Empty for a bundle that has no record. A clip is known by its content, wherever it lies and whatever its name."""

    splits: dict[str, Split] = field(default_factory=dict)
    signers: frozenset[str] = frozenset()

    @classmethod
    def of(cls, bundle: Bundle[BaseManifest]) -> Self:
        if SPLITS not in bundle.manifest.checksums:
            return cls()
        document = json.loads(bundle.read(SPLITS))
        order: tuple[Split, ...] = ("test", "val", "train")  # a clip that was in several counts as the last
        splits = {digest: split for split in order for digest in document["clips"].get(split, ())}
        return cls(splits, frozenset(document["signers"]))

    def splits_of(self, clips: Sequence[Clip]) -> list[Split | None]:
        """What each was in training, or None for a new one."""
        digests = content_digests(clips) if self.splits else [""] * len(clips)
        return [self.splits.get(digest[:_LENGTH]) for digest in digests]

    def recalled(self, clips: Sequence[Clip]) -> list[Clip]:
        """Those with no split of their own get the one that they had."""
        lacking = [clip for clip in clips if not clip.split]
        found = iter(self.splits_of(lacking))
        return [clip if clip.split else replace(clip, split=next(found)) for clip in clips]

    def warnings(self, clips: Sequence[Clip], splits: Sequence[Split | None]) -> list[str]:
        if not self.splits:
            return ["The bundle has no record of its clips, so nothing can be said of an overlap with these."]
        found = []
        if trained := [clip.name for clip, split in zip(clips, splits, strict=True) if split == "train"]:
            fault = f"The model was trained on {len(trained)} of these {len(clips)} clips ({_listed(trained)})."
            found.append(f"{fault} Its score says nothing of new ones: use --split val, or other recordings.")
        if count := splits.count("val"):
            found.append(f"{count} of these clips were its validation clips, on which its thresholds may be fitted.")
        if signers := sorted({c.signer for c in clips if c.signer and _signer_digest(c.signer) in self.signers}):
            found.append(f"It was trained on signers of these names ({_listed(signers)}). Expect less on new people.")
        return found


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + (", …" if len(names) > _MAX_NAMED else "")
