"""Open captions with the page's options: on beginners' takes, on talk, and on fluent signing that has no labels.

Fluent signing has only a validation split, which is always the one used.
"""

from collections.abc import Iterator
from itertools import chain
from statistics import fmean

from benchmarks.figures import Table, percent, ratio
from benchmarks.run import Run
from signserve.engine import Engine
from signserve.keypoints.track import Track
from signserve.protocol import CaptionMessage, Unknown
from signserve.recognition.features.frames import frame_skeletons, is_raised
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.hands.corpus import read_folder, track_of
from signserve_training.evaluation.replay import minutes, replay
from signserve_training.grouping import grouped

PAGE = Options(vocabulary="everyday", spelling="auto")


def said(engine: Engine, track: Track) -> tuple[list[CaptionMessage], list[Unknown]]:
    messages = [message for _, message in replay(engine.pipeline(PAGE).run(), track)]
    finals = [each for each in messages if isinstance(each, CaptionMessage) and each.type == "final"]
    return finals, [each for each in messages if isinstance(each, Unknown)]


def figures(run: Run, tagger: str) -> dict[str, str]:
    engine = Engine(Settings(model=[run.model], tagger=tagger))
    by_word = []
    for gloss, clips in grouped(run.clips("home"), lambda clip: clip.gloss).items():
        hits = [[gloss in (each.gloss, *each.also) for each in said(engine, track_of(clip))[0]] for clip in clips]
        by_word.append((fmean(bool(each) and all(each) for each in hits), fmean(not all(each) for each in hits)))
    talk = [track_of(clip) for clip in read_folder(run.data / "talking", None).non_signs if clip.split == run.split]
    in_talk = [(*said(engine, track), minutes([track])) for track in talk]
    covered = []
    for track in (track_of(clip) for clip in read_folder(run.data / "signing", None).signing if clip.split == "val"):
        told = list[CaptionMessage | Unknown](chain(*said(engine, track)))
        raised = track.t_ms[is_raised(frame_skeletons(track.points, track.width / track.height))]
        covered.append((sum(any(each.start_ms <= t <= each.end_ms for each in told) for t in raised), len(raised)))
    return {
        "Beginners' signs that are captioned right": percent((right, 1) for right, _ in by_word),
        "Beginners' signs that get a wrong caption": percent((wrong, 1) for _, wrong in by_word),
        "Captions a minute in talk": ratio((len(finals), length) for finals, _, length in in_talk),
        "`unknown` a minute in talk": ratio((len(unknown), length) for _, unknown, length in in_talk),
        "Fluent signing that a caption or an `unknown` covers": percent(covered),
    }


def measure(run: Run) -> Iterator[Table]:
    table = Table("captions", ["Figure", "By default", "With `--tagger off`"])
    with_tagger, without = figures(run, Settings().tagger), figures(run, "off")
    for name, figure in with_tagger.items():
        table.add(name, figure, without[name])
    yield table
