"""Scores a sentence bundle by the captions that the server's own pipeline gives."""

from collections.abc import Sequence

from signserve.bundles.bundle import Bundle
from signserve.bundles.manifest import VltManifest
from signserve.captioning.pipeline import CaptionPipeline
from signserve.errors import SignserveError
from signserve.keypoints.track import Track
from signserve.recognition.sentence_model import SentenceModel
from signserve.schemas import ExitMode, Options
from signserve.settings import Settings
from signserve.vocabulary.snapshots import Snapshot
from signserve_training.data.dataset import Selection
from signserve_training.data.provenance import Provenance
from signserve_training.data.sentence_corpus import Sentence, prepare_sentences
from signserve_training.error_rates import errors, word_errors
from signserve_training.evaluation.replay import final_captions
from signserve_training.evaluation.results import ClipResult, Results
from signserve_training.papers.phoenix_scoring import tidied
from signserve_training.papers.videos import frames_of
from signserve_training.recipe import SentenceRecipe, read_with


def score_sentences(
    bundle: Bundle[VltManifest],
    split: str,
    sentences: Sequence[Sentence],
    early_exit: ExitMode = "auto",
    glosses: Sequence[str] | None = None,
) -> Results:
    model = SentenceModel(bundle)
    scorer = model.scorer(model.manifest.glosses if glosses is None else glosses)
    pairs = []
    clips = []
    for sentence in sentences:
        recording = sentence.content if isinstance(sentence.content, Track) else frames_of(sentence.content.path)
        captions = final_captions(CaptionPipeline(Options(early_exit=early_exit), model, scorer), recording)
        answer = [caption.gloss for caption in captions if caption.gloss]
        pairs.append(pair := tidied(sentence.glosses, answer, model.manifest.recipe["training"]["protocol"]))
        clips.append(ClipResult(sentence.clip, sentence.glosses, answer, errors(*pair), len(pair[0])))
    return Results(split, word_errors(pairs), clips)


def evaluate_sentences(
    bundle: Bundle[VltManifest],
    selection: Selection,
    early_exit: ExitMode,
    settings: Settings,
    vocabulary: Snapshot | None = None,
) -> Results:
    trained = SentenceRecipe.model_validate({**bundle.manifest.recipe, "losses": {}})
    recipe = read_with(trained, selection.options_beside(trained.data.read_options))
    assert isinstance(recipe, SentenceRecipe)
    corpus = prepare_sentences(selection.path, recipe, settings, Provenance.of(bundle))
    split = selection.split_among(sentence.clip.split for sentence in corpus.sentences)
    if not (sentences := [sentence for sentence in corpus.sentences if selection.has(sentence.clip, split)]):
        raise SignserveError("nothing_to_score", f"The split `{split}` has no readable sentence.")
    return score_sentences(bundle, split, sentences, early_exit, vocabulary.chosen if vocabulary else None)
