"""Scores a bundle, perhaps against another and on footage with no signing, and names any overlap with its training."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import AnyManifest, Manifest, VltManifest
from signserve.cli.inputs import clips_in
from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.schemas import ExitMode
from signserve.settings import Settings
from signserve.vocabulary.snapshots import Snapshot
from signserve_training.data.dataset import Clip, Excerpt, Selection, Split
from signserve_training.data.provenance import Provenance
from signserve_training.data.readers.keypoint_table import read_keypoint_folder
from signserve_training.evaluation.reports.summary import comparison, overall
from signserve_training.evaluation.reports.tables import Rows, tables
from signserve_training.evaluation.results import Results
from signserve_training.evaluation.sentences import evaluate_sentences
from signserve_training.evaluation.signs import evaluate_signs
from signserve_training.evaluation.spelling import evaluate_spelling
from signserve_training.evaluation.streams import false_captions


@dataclass
class Evaluation:
    """`summary` has `model` and `warnings`, and any of `split`, `scores`, `overall`, `against` and `no_signing`.

    `vocabulary` names a shipped or a taught one. It narrows this bundle, and not the one that it is scored against.
    """

    bundle: Bundle[AnyManifest]
    early_exit: ExitMode
    settings: Settings
    vocabulary: str | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.summary |= {"model": self.bundle.manifest.name, "warnings": []}
        self.settings = self.settings.model_copy(update={"model": [str(self.bundle.folder.absolute())]})
        self._snapshot = None
        if self.vocabulary:
            if _spells(self.bundle):
                raise SignserveError("wrong_task", "--vocabulary is for a model of signs or sentences.")
            self.summary["vocabulary"] = self.vocabulary
            with closing(Engine(self.settings)) as engine:
                self._snapshot = engine.vocabularies.load(engine.models.get(), self.vocabulary).result()

    def score(self, selection: Selection, against: Bundle[AnyManifest] | None) -> None:
        if against and (against.manifest.task != self.bundle.manifest.task or _spells(against)):
            raise SignserveError("wrong_task", "--against compares two models of single signs, or two of sentences.")
        results = self._results(self.bundle, selection, self._snapshot)
        if results.taught:
            fault = f"{results.taught} of these clips were taught to the vocabulary."
            self.summary["warnings"].append(f"{fault} Its score says nothing of new ones: use other recordings.")
        self.summary |= {"split": results.split, "scores": results.scores}
        if not results.clips:
            return
        self.summary["overall"] = overall(results)
        self.tables = tables(results.clips, self._overlap(self.bundle, results, ""))
        if against:
            names = frozenset(each.clip.name for each in results.clips)
            other = self._results(against, replace(selection, split="all", names=names))
            self._overlap(against, other, f"Of the other model, {against.manifest.name}: ")
            self.summary["against"] = comparison(results, other, against.manifest.name)

    def count_false_captions(self, footage: Path, split: str | None) -> None:
        """`footage` is a recording, a folder of them, or a keypoint table with clips of talking or idling."""
        if _spells(self.bundle):
            raise SignserveError("wrong_task", "--no-signing is for a model of signs or sentences.")
        if (footage / "keypoints.parquet").is_file():
            clips = read_keypoint_folder(footage, "signer_split", None).non_signs
            chosen = split or Selection(footage).split_among(clip.split for clip in clips)
            clips = [clip for clip in clips if chosen in ("all", clip.split)]
        else:
            clips = [Clip(str(path), "", Excerpt(path)) for path in clips_in([footage])]
        self.summary["no_signing"] = false_captions(clips, self.settings, self.vocabulary)
        if count := Provenance.of(self.bundle).splits_of(clips).count("train"):
            self.summary["warnings"].append(f"The model was trained on {count} of the recordings with no signing.")

    def _results(
        self, bundle: Bundle[AnyManifest], selection: Selection, vocabulary: Snapshot | None = None
    ) -> Results:
        if isinstance(bundle.manifest, Manifest):
            return evaluate_signs(bundle.of_kind(Manifest), selection, self.early_exit, self.settings, vocabulary)
        if _spells(bundle):
            return evaluate_spelling(bundle.of_kind(VltManifest), selection, self.early_exit)
        return evaluate_sentences(bundle.of_kind(VltManifest), selection, self.early_exit, self.settings, vocabulary)

    def _overlap(self, bundle: Bundle[AnyManifest], results: Results, prefix: str) -> list[Split | None]:
        clips = [each.clip for each in results.clips]
        provenance = Provenance.of(bundle)
        splits = provenance.splits_of(clips)
        self.summary["warnings"] += [prefix + warning for warning in provenance.warnings(clips, splits)]
        return splits


def _spells(bundle: Bundle[AnyManifest]) -> bool:
    return bundle.manifest.task == "spelling"
