"""Open captions with the page's options: on beginners' takes, on talk, and on fluent signing that has no labels.

DATA has `home/`, `talking/` and `signing/`. Fluent signing has only a validation split, which is always the one used.
"""

from itertools import chain
from statistics import fmean

import numpy as np

from benchmarks.wlasl import arguments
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


def said(engine: Engine, track: Track, options: Options = PAGE) -> tuple[list[CaptionMessage], list[Unknown]]:
    messages = [message for _, message in replay(engine.pipeline(options).run(), track)]
    finals = [each for each in messages if isinstance(each, CaptionMessage) and each.type == "final"]
    return finals, [each for each in messages if isinstance(each, Unknown)]


def rates(found: list[tuple[list[CaptionMessage], list[Unknown]]], tracks: list[Track]) -> str:
    finals, unknown = (sum(map(len, each)) / minutes(tracks) for each in zip(*found, strict=True))
    return f"{finals:.1f} captions and {unknown:.1f} unknown a minute, in {minutes(tracks):.1f} minutes"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tagger", default=Settings().tagger)
    options = parser.parse_args()
    engine = Engine(Settings(model=[options.model], tagger=options.tagger))
    home, talking, signing = (read_folder(options.data / name, None) for name in ("home", "talking", "signing"))

    by_word = []
    for gloss, clips in grouped((c for c in home.clips if c.split == options.split), lambda clip: clip.gloss).items():
        hits = [[gloss in (each.gloss, *each.also) for each in said(engine, track_of(clip))[0]] for clip in clips]
        by_word.append((fmean(bool(each) and all(each) for each in hits), fmean(not all(each) for each in hits)))
    right, wrong = np.mean(by_word, 0)
    print(f"Beginners, each of {len(by_word)} words counted once: {right:.1%} right, {wrong:.1%} with a wrong caption")

    tracks = [track_of(clip) for clip in talking.non_signs if clip.split == options.split]
    for name, chosen in (("the page's options", PAGE), ("all signs", Options())):
        print(f"Talk, with {name}: {rates([said(engine, track, chosen) for track in tracks], tracks)}")

    tracks = [track_of(clip) for clip in signing.signing if clip.split == "val"]
    found = [said(engine, track) for track in tracks]
    covered = [
        any(each.start_ms <= t_ms <= each.end_ms for each in list[CaptionMessage | Unknown](chain(finals, unknown)))
        for track, (finals, unknown) in zip(tracks, found, strict=True)
        for t_ms in track.t_ms[is_raised(frame_skeletons(track.points, track.width / track.height))]
    ]
    print(f"Fluent signing: {rates(found, tracks)}. They cover {fmean(covered):.1%} of the time with a hand up.")


if __name__ == "__main__":
    main()
