"""A sentence data set made ready: read, split, and with the window D that its frames and glosses give."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.practice.animation import as_track
from signserve.settings import Settings
from signserve_training.data.dataset import Clip, DataSet, Split
from signserve_training.data.fingerprint import Fingerprint
from signserve_training.data.provenance import Provenance
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import Sample, read_samples, read_tracks
from signserve_training.data.splits import assign_splits
from signserve_training.data.stitching import stitch
from signserve_training.data.summary import announced
from signserve_training.grouping import grouped
from signserve_training.papers.videos import Video, open_videos
from signserve_training.recipe import SentenceData, SentenceRecipe

SIGNS_A_SENTENCE = 5


@dataclass(frozen=True)
class Sentence:
    """Tabs part the glosses in `clip.gloss`, since a gloss may hold a space."""

    clip: Clip
    content: Track | Video

    @property
    def glosses(self) -> list[str]:
        return self.clip.gloss.split("\t")


@dataclass(frozen=True)
class SentenceCorpus:
    """With `signs`, training sentences are stitched from them anew each epoch."""

    sentences: list[Sentence]
    signs: list[Sample] = field(default_factory=list)
    vocabularies: dict[str, list[str]] = field(default_factory=dict)

    def split(self, name: Split) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence.clip.split == name]

    def scored(self) -> dict[str, list[Sentence]]:
        """With nothing held out, all that can be told is how well the training sentences are fitted."""
        held_out: dict[str, list[Sentence]] = {name: some for name in ("val", "test") if (some := self.split(name))}
        return held_out or {"train": self.split("train")}

    @cached_property
    def glosses(self) -> list[str]:
        return sorted({gloss for sentence in self.split("train") for gloss in sentence.glosses})

    def window(self, recipe: SentenceRecipe) -> float:
        """D: the training sentences' mean of frames over glosses, at the model's own rate."""
        spans_ms, glosses = np.array([(np.ptp(s.content.t_ms), len(s.glosses)) for s in self.split("train")]).T
        frames = np.floor(spans_ms * recipe.data.fps / 1000 + 0.25) + 1
        return float(np.mean(np.minimum(frames, recipe.data.most_frames) / glosses))

    @property
    def clips(self) -> list[Clip]:
        return [sample.clip for sample in self.signs] + [sentence.clip for sentence in self.sentences]

    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(self.clips, [(s.clip.name, s.clip.gloss, s.clip.split) for s in self.sentences])


def read_sentence_data(path: Path, options: SentenceData) -> DataSet:
    """Whole sentences, or the single signs that they are stitched from."""
    return read_data_set(path, options.read_options, sentences=not options.stitch)


def prepare_sentences(
    path: Path, recipe: SentenceRecipe, settings: Settings, scored: Provenance | None = None, *, pooled: bool = False
) -> SentenceCorpus:
    """To train on, or else to score the model whose provenance is `scored`. `pooled` is as in `assign_splits`."""
    options = recipe.data
    data = announced(read_sentence_data(path, options), path, sentences=not options.stitch)
    if options.stitch:
        return _stitched(data, recipe, settings, pooled)
    clips = [replace(clip, gloss="\t".join(clip.gloss.split())) for clip in data.clips]
    if options.first_sentences and not scored:
        clips = [replace(clip, split="train") for clip in clips if clip.split in ("train", None)]
        clips = clips[: options.first_sentences]
    # Splits are made as if all were one gloss: a sentence need not recur for its signs to.
    if scored and scored.splits:
        splits = scored.recalled(clips)
    else:
        alike = [replace(clip, gloss="") for clip in clips]
        splits = assign_splits(alike, options.val_share, recipe.seed, pooled=pooled)
    clips = _keep_phrases_out([replace(c, split=s.split) for c, s in zip(clips, splits, strict=True)], recipe)
    is_rgb = recipe.model.input == "rgb"
    points = bool(recipe.losses.sac) or recipe.model.spatial == "heatmaps"
    pairs = open_videos(clips, settings, points=points) if is_rgb else read_tracks(clips, settings)[0]
    corpus = SentenceCorpus([Sentence(*pair) for pair in pairs])
    if not scored and len(corpus.split("train")) < 2:
        raise SignserveError("too_little_data", "Training needs at least two readable sentences.")
    return corpus


def _keep_phrases_out(clips: list[Clip], recipe: SentenceRecipe) -> list[Clip]:
    """Some phrases leave training and validation, and become all of the test."""
    phrases = sorted({clip.gloss for clip in clips})
    count = round(recipe.data.unseen_phrases * len(phrases))
    unseen = {phrases[n] for n in np.random.default_rng(recipe.seed).permutation(len(phrases))[:count]}
    return [clip for clip in clips if not unseen or (clip.gloss in unseen) == (clip.split == "test")]


def _stitched(data: DataSet, recipe: SentenceRecipe, settings: Settings, pooled: bool) -> SentenceCorpus:
    rng = np.random.default_rng(recipe.seed)
    fps = recipe.data.fps
    wanted = set(data.glosses[: recipe.data.first_glosses])
    clips = [clip for clip in data.clips if clip.gloss in wanted]
    samples = read_samples(assign_splits(clips, recipe.data.val_share, recipe.seed, pooled=pooled), settings)[0]
    shuffled = (samples[number] for number in rng.permutation(len(samples)).tolist())
    sentences = []
    for group in grouped(shuffled, lambda sample: (sample.clip.split, sample.clip.signer)).values():
        for some in (group[start : start + SIGNS_A_SENTENCE] for start in range(0, len(group), SIGNS_A_SENTENCE)):
            track = as_track(stitch([sample.sign for sample in some], fps, rng, pauses=0).skeletons, fps)
            sentences.append(Sentence(replace(some[0].clip, gloss="\t".join(s.clip.gloss for s in some)), track))
    signs = [sample for sample in samples if sample.clip.split == "train"]
    trained = {sample.clip.gloss for sample in signs}
    return SentenceCorpus(sentences, signs, {n: v for n, v in data.vocabularies.items() if trained.issuperset(v)})
