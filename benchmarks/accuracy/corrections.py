"""What corrections do for each beginner in `home/`: to the corrected words, and to their other words.

Half of a person's words are corrected, and then the other half instead. A correction teaches the stretch of a take
that was captioned or called unknown, or the whole take if nothing was said. Three takes of each word are kept for
that, and the rest are captioned with the page's options. Each word counts once.

Beginners have few words, which are far apart. So each studio signer in `wlasl/` also corrects each fifth of their
`everyday` signs in turn, one take of each. Their other signs are then captioned, and one counts as a neighbour if a
corrected sign was among its five likeliest.
"""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from benchmarks.figures import Table, percent, ratio, share
from benchmarks.run import Run
from signserve.captioning.corrections import RecentKeypoints
from signserve.engine import Engine
from signserve.keypoints.sign import find_sign
from signserve.keypoints.track import Track
from signserve.protocol import CaptionMessage, Correction, Unknown
from signserve.runtime.steps import run_steps
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.dataset import Clip
from signserve_training.data.hands.corpus import track_of
from signserve_training.evaluation.replay import final_captions, replay
from signserve_training.grouping import grouped

COUNTS = (0, 1, 3)
FOLDS = 5
MAX_QUESTIONS = 12  # of one person's one word
Takes = dict[str, list[Track]]


def correct(engine: Engine, options: Options, track: Track, gloss: str) -> None:
    recent = RecentKeypoints()
    for frame in track.frames():
        recent.add(frame)
    said = (message for _, message in replay(engine.pipeline(options).run(), track))
    told = (
        each
        for each in said
        if isinstance(each, Unknown) or (isinstance(each, CaptionMessage) and each.type == "final")
    )
    stretches = [(each.start_ms, each.end_ms) for each in told] or [(float(track.t_ms[0]), float(track.t_ms[-1]))]
    start_ms, end_ms = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    correction = Correction(start_ms=start_ms, end_ms=end_ms, gloss=gloss)
    engine.teach(engine.teachable(options), engine.review_correction(options, recent, correction).run())


def outcome(engine: Engine, options: Options, tracks: list[Track], gloss: str) -> NDArray[np.float64]:
    """The share of takes that get only that caption, and the share that get another."""
    captions = (final_captions(engine.pipeline(options).run(), track) for track in tracks)
    hits = [[gloss in (each.gloss, *each.also) for each in found] for found in captions]
    return np.asarray(np.mean([(bool(each) and all(each), not all(each)) for each in hits], 0))


def person_scores(engine: Engine, name: str, takes: Takes) -> NDArray[np.float64]:
    """(words, COUNTS, corrected or not, right or wrong)."""
    words = list(takes)
    scores = np.zeros((len(words), len(COUNTS), 2, 2))
    for half in (0, 1):
        options = Options(vocabulary=f"{name}-{half}", spelling="auto")
        engine.vocabularies.choose(engine.models.get(), f"{name}-{half}", None, ["everyday"])
        for step, count in enumerate(COUNTS):
            for word in words[half::2]:
                for track in takes[word][COUNTS[max(step - 1, 0)] : count]:
                    correct(engine, options, track, word)
            for number, word in enumerate(words):
                questions = takes[word][COUNTS[-1] :][:MAX_QUESTIONS]
                scores[number, step, int(number % 2 != half)] = outcome(engine, options, questions, word)
        engine.vocabularies.delete(f"{name}-{half}")  # and with it, its embeddings in the cache
    return scores


def studio_scores(engine: Engine, clips: list[Clip], fold: int) -> dict[str, list[NDArray[np.float64]]]:
    """One signer's other signs, and the neighbours among them: for each, its `outcome` before and after."""
    before, after = (Options(vocabulary=name, spelling="auto") for name in ("everyday", "studio"))
    model = engine.models.for_single_signs()
    engine.vocabularies.choose(model, "studio", None, ["everyday"])
    corrected = {clip.gloss: clip for clip in clips[fold::FOLDS]}
    for gloss, clip in corrected.items():
        correct(engine, after, track_of(clip), gloss)
    same_signs = {word for words in model.manifest.words() if corrected.keys() & words for word in words}
    scorer = engine.vocabularies.load(model, "everyday").result().scorer
    found: dict[str, list[NDArray[np.float64]]] = {"All": [], "Neighbours": []}
    for clip in (clip for clip in clips if clip.gloss not in same_signs):
        track = track_of(clip)
        found["All"].append(np.array([outcome(engine, each, [track], clip.gloss) for each in (before, after)]))
        likeliest = run_steps(model.recognise((find_sign(track), scorer, "off"))).best(5)
        if any(guess.gloss in same_signs for guess in likeliest):
            found["Neighbours"].append(found["All"][-1])
    engine.vocabularies.delete("studio")
    return found


def measure(run: Run) -> Iterator[Table]:
    clips, studio = run.clips("home"), run.clips("wlasl")
    for each in (clips, studio):
        Random(0).shuffle(each)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Engine(Settings(model=[run.model], data_dir=Path(folder)))) as engine,
    ):
        people = []
        for person, own in sorted(grouped(clips, lambda clip: clip.signer or "").items()):
            by_word = grouped(own, lambda clip: clip.gloss).items()
            if takes := {word: list(map(track_of, each)) for word, each in by_word if len(each) > COUNTS[-1]}:
                people.append(person_scores(engine, person, takes))
        everyday = set(engine.models.get().manifest.vocabularies["everyday"])
        by_signer = grouped((clip for clip in studio if clip.gloss in everyday), lambda clip: clip.signer)
        folds = [studio_scores(engine, own, fold) for own in by_signer.values() for fold in range(FOLDS)]

    scores = np.concatenate(people)
    columns = ["Corrections of each word", "Those words: right", "Those words: wrong", "Other words: right"]
    table = Table("corrections", columns)
    for step, count in enumerate(COUNTS):
        means = scores[:, step, 0, 0], scores[:, step, 0, 1], scores[:, step, 1, 0]
        table.add(count, *(percent((mean, 1) for mean in each) for each in means))
    yield table
    table = Table("neighbours", ["Signs that were not corrected", "Trials", "Right before", "Change, in points"])
    for kind in folds[0]:
        before, after = np.array([each for fold in folds for each in fold[kind]])[..., 0].T
        table.add(kind, len(before), share(before > 0), ratio((100 * change, 1) for change in after - before))
    yield table
