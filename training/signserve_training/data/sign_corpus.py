"""A data set made ready: its clips read, cut to their signs, split, and numbered by class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.settings import Settings
from signserve.vocabulary.glosses import tidy_gloss
from signserve_training.data.dataset import Clip, DataSet, Split
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.data.readers.lexicon import Form, Lexicon, read_lexicon
from signserve_training.data.readers.phonology import Phonology
from signserve_training.data.samples import Sample, Skipped, announce, read_samples, read_tracks
from signserve_training.data.splits import assign_splits, split_non_signs
from signserve_training.recipe import Recipe

_ENOUGH: dict[Split, int] = {"train": 13_000, "val": 2000}
_ENOUGH_OF_A_SIGN = 8  # however many signs there are


@dataclass(frozen=True)
class Corpus:
    """`non_signs` are recordings of people who are not signing, in any split. `bodiless` are for training."""

    samples: list[Sample]
    skipped: list[Skipped]
    glosses: list[str]
    vocabularies: dict[str, list[str]]
    lexicon: Lexicon = field(default_factory=Lexicon)
    non_signs: list[tuple[Clip, Track]] = field(default_factory=list)
    bodiless: list[tuple[Clip, Track]] = field(default_factory=list)
    phonology: Phonology = field(default_factory=Phonology)
    unlisted: list[tuple[str, str]] = field(default_factory=list)  # the rows and files that gave no clip, and why

    def split(self, name: Split) -> list[Sample]:
        return [sample for sample in self.samples if sample.clip.split == name]

    def non_sign_tracks(self, name: Split) -> list[Track]:
        return [track for clip, track in self.non_signs if clip.split == name]

    def sign_of(self, clip: Clip) -> Form:
        return _sign_of(clip, self.lexicon)

    def class_of(self, gloss: str) -> int | None:
        """That of the first sign which has training clips of this word."""
        signs = {self.sign_of(sample.clip) for sample in self.split("train") if sample.clip.gloss == gloss}
        return next((n for n, sign in enumerate(self.classes) if sign in signs), None)

    @cached_property
    def classes(self) -> dict[Form, list[str]]:
        """The training clips' signs, in the order of the network's classes, each with its words, commonest first."""
        number = {gloss: n for n, gloss in enumerate(self.glosses)}
        words = defaultdict(set)
        for sample in self.split("train"):
            words[self.sign_of(sample.clip)].add(sample.clip.gloss)
        signs = sorted(words, key=lambda sign: (min(map(number.__getitem__, words[sign])), sign[1]))
        for sign in signs:
            words[sign].update(word for word in self.lexicon.also.get(sign, ()) if word in number)
        own = {sign: sorted(words[sign], key=lambda w: (-self.lexicon.zipf.get(w, 0), number[w])) for sign in signs}
        return {sign: list(dict.fromkeys([*own[sign], *self.lexicon.aliases.get(sign, ())])) for sign in signs}

    def labels(self) -> list[list[int]]:
        """Each training sample's classes: its own first, then those of the same recording under other signs."""
        number = {sign: n for n, sign in enumerate(self.classes)}
        clips = [sample.clip for sample in self.split("train")]
        own = [number[self.sign_of(clip)] for clip in clips]
        shared = defaultdict(set)
        for clip, label in zip(clips, own, strict=True):
            if clip.duplicate_group:
                shared[clip.duplicate_group].add(label)
        return [[label, *sorted(shared[c.duplicate_group] - {label})] for c, label in zip(clips, own, strict=True)]

    @property
    def clips(self) -> list[Clip]:
        return [sample.clip for sample in self.samples] + [clip for clip, _ in (*self.non_signs, *self.bodiless)]

    def thinned(self) -> "Corpus":
        """With the same classes, and no more clips than fitting a readout and thresholds needs. Those go in memory."""
        kept = []
        for split, most in _ENOUGH.items():
            samples = self.split(split)
            seen: Counter[tuple[str | None, ...]] = Counter()
            turns = np.zeros(len(samples), int)
            # In no order, since a table may list each signer's clips together.
            for n in np.random.default_rng(0).permutation(len(samples)).tolist():
                clip = samples[n].clip
                kind = clip.gloss, clip.variant, clip.language, clip.dataset
                turns[n] = seen[kind]
                seen[kind] += 1
            each = max(_ENOUGH_OF_A_SIGN, int((np.cumsum(np.bincount(turns)) <= most).sum()))
            kept += [sample for sample, turn in zip(samples, turns, strict=True) if turn < each]
        return replace(self, samples=kept)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(self.clips, [(clip.name, clip.gloss, clip.variant, clip.split) for clip in self.clips])


def prepare_corpus(data: DataSet, recipe: Recipe, settings: Settings, *, pooled: bool = False) -> Corpus:
    """`pooled` is for a run whose checkpoint has `pooled_splits`."""
    options = recipe.data
    lexicon = read_lexicon(options.lexicon)
    left_out = set(data.glosses[slice(*options.leave_out)])
    wanted = set(data.glosses[: options.first_glosses]) - left_out
    clips = data.clips if pooled else list(map(_with_own_ids, data.clips))
    # A recording of a sign that is left out must not come back in under another gloss.
    banned = {clip.duplicate_group for clip in clips if clip.gloss in left_out} - {""}
    clips = [clip for clip in clips if clip.gloss in wanted and clip.duplicate_group not in banned]

    def in_own_language(clip: Clip) -> Clip:
        return replace(clip, language=None) if clip.language == recipe.language else clip

    clips = list(map(in_own_language, clips))
    if options.track_videos:
        clips += [replace(clip, source=clip.video) for clip in clips if clip.video and clip.split == "train"]
    samples, skipped = read_samples(clips, settings)
    clips = [sample.clip for sample in samples]
    split = assign_splits(clips, options.val_share, recipe.seed, pooled=pooled, learn_from_val=options.learn_from_val)
    samples = [replace(sample, clip=clip) for sample, clip in zip(samples, split, strict=True)]
    trained = {sample.clip.gloss for sample in samples if sample.clip.split == "train"}
    signs = {_sign_of(clip, lexicon) for clip in split if clip.split == "train"}
    aliases = [word for sign, words in lexicon.aliases.items() if sign in signs for word in words]
    untrained = [sample for sample in samples if sample.clip.gloss not in trained]
    skipped += announce([Skipped(sample.clip, "Its sign has no training clip.") for sample in untrained])
    if len(trained) < 2:
        raise SignserveError("too_little_data", "Training needs readable clips of at least two signs.")

    named = trained.union(aliases)

    def known(glosses: Sequence[str]) -> list[str]:
        return [gloss for gloss in dict.fromkeys(map(tidy_gloss, glosses)) if gloss in named]

    vocabularies = {name: known(glosses) for name, glosses in (data.vocabularies | lexicon.vocabularies).items()}
    vocabularies = {name: glosses for name, glosses in vocabularies.items() if 0 < len(glosses) < len(named)}
    others = data.non_signs if pooled else split_non_signs(data.non_signs, split, options.val_share, recipe.seed)
    non_signs, unread = read_tracks(others, settings)
    samples = [sample for sample in samples if sample.clip.gloss in trained]
    takes = [replace(clip, split="train") for clip in data.bodiless if clip.split in (None, "train")]
    takes = list(map(in_own_language, takes))
    lone = [
        Skipped(clip, "Its sign has no clip with a body.") for clip in takes if _sign_of(clip, lexicon) not in signs
    ]
    bodiless, damaged = read_tracks([clip for clip in takes if _sign_of(clip, lexicon) in signs], settings)
    skipped += unread + announce(lone) + damaged
    glosses = known([*data.glosses, *aliases])
    return Corpus(
        samples, skipped, glosses, vocabularies, lexicon, non_signs, bodiless, data.phonology, data.reading.skipped
    )


def _sign_of(clip: Clip, lexicon: Lexicon) -> Form:
    """A word that is signed in two languages is two signs."""
    if clip.language:
        return clip.gloss, f"{clip.variant} {clip.language}"
    return lexicon.sign_of((clip.gloss, clip.variant))


def _with_own_ids(clip: Clip) -> Clip:
    """Two data sets may give the same id to different recordings."""
    group = clip.duplicate_group
    return replace(clip, duplicate_group=f"{clip.dataset}/{group}") if group and clip.dataset else clip
