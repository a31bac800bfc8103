"""A data set made ready: its clips read, cut to their signs, split, and numbered by class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from signserve.errors import SignserveError
from signserve.recognition.vocabulary_store import tidy_gloss
from signserve.service.settings import Settings
from signserve_training.core.dataset import DataSet, Split
from signserve_training.core.fingerprint import Fingerprint
from signserve_training.core.recipe import Recipe
from signserve_training.core.samples import Sample, Skipped, announce, read_samples
from signserve_training.core.splits import assign_splits


@dataclass(frozen=True)
class Corpus:
    samples: list[Sample]
    skipped: list[Skipped]
    glosses: list[str]
    vocabularies: dict[str, list[str]]

    def split(self, name: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.clip.split == name]

    @cached_property
    def classes(self) -> list[tuple[int, str]]:
        """A gloss's number and a variant, for each way that the training clips make a gloss."""
        number = {gloss: n for n, gloss in enumerate(self.glosses)}
        return sorted({(number[sample.clip.gloss], sample.clip.variant) for sample in self.split("train")})

    def labels(self) -> list[list[int]]:
        """Each training sample's classes: its own first, then those of the same recording under other glosses."""
        number = {(self.glosses[gloss], variant): n for n, (gloss, variant) in enumerate(self.classes)}
        clips = [sample.clip for sample in self.split("train")]
        own = [number[clip.gloss, clip.variant] for clip in clips]
        shared = defaultdict(set)
        for clip, label in zip(clips, own, strict=True):
            if clip.duplicate_group:
                shared[clip.duplicate_group].add(label)
        return [[label, *sorted(shared[c.duplicate_group] - {label})] for c, label in zip(clips, own, strict=True)]

    def fingerprint(self) -> Fingerprint:
        clips = [sample.clip for sample in self.samples]
        return Fingerprint.of(clips, [(clip.name, clip.gloss, clip.variant, clip.split) for clip in clips])


def prepare_corpus(data: DataSet, recipe: Recipe, settings: Settings) -> Corpus:
    options = recipe.data
    left_out = set(data.glosses[slice(*options.leave_out)])
    wanted = set(data.glosses[: options.first_glosses]) - left_out
    # A recording of a sign that is left out must not come back in under another gloss.
    banned = {clip.duplicate_group for clip in data.clips if clip.gloss in left_out} - {""}
    clips = [clip for clip in data.clips if clip.gloss in wanted and clip.duplicate_group not in banned]
    if options.track_videos:
        clips += [replace(clip, source=clip.video) for clip in clips if clip.video and clip.split == "train"]
    samples, skipped = read_samples(clips, settings)
    split = assign_splits([sample.clip for sample in samples], options.val_share, recipe.seed)
    samples = [replace(sample, clip=clip) for sample, clip in zip(samples, split, strict=True)]
    trained = {sample.clip.gloss for sample in samples if sample.clip.split == "train"}
    untrained = [sample for sample in samples if sample.clip.gloss not in trained]
    skipped += announce([Skipped(sample.clip, "Its sign has no training clip.") for sample in untrained])
    if len(trained) < 2:
        raise SignserveError("too_little_data", "Training needs readable clips of at least two signs.")

    def known(glosses: Sequence[str]) -> list[str]:
        return [gloss for gloss in dict.fromkeys(map(tidy_gloss, glosses)) if gloss in trained]

    vocabularies = {name: known(glosses) for name, glosses in data.vocabularies.items()}
    vocabularies = {name: glosses for name, glosses in vocabularies.items() if 0 < len(glosses) < len(trained)}
    return Corpus([s for s in samples if s.clip.gloss in trained], skipped, known(data.glosses), vocabularies)
