"""The files of one vocabulary, in a data folder and in an export.

    vocabulary.json     {"format_version", "glosses"}: which of a model's own signs it has. Version 2 adds "extends".
    examples/ID.json    a keypoint file with a "gloss" added

Nothing here depends on a model.
"""

import json
import re
from contextlib import closing
from dataclasses import dataclass
from typing import IO

from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve.keypoints.formats.json_file import read_json, write_json
from signserve.keypoints.formats.recorded import RecordedKeypoints, Stepwise
from signserve.keypoints.plausibility import Body, HandSides
from signserve.keypoints.track import Track
from signserve.runtime.steps import Steps
from signserve.schemas import NAME_PATTERN
from signserve.vocabulary.glosses import clean_gloss

FORMAT_VERSION = 2
HEAD = "vocabulary.json"
EXAMPLES = "examples"
EXAMPLE_ID = re.compile(r"[0-9a-f]{24}")


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(NAME_PATTERN, name)):
        raise SignserveError("bad_name", "A vocabulary's name is 1 to 64 of a-z, 0-9, '_' and '-'.")
    return name


@dataclass(frozen=True)
class Head:
    glosses: tuple[str, ...] = ()
    extends: tuple[str, ...] = ()

    @classmethod
    def parse(cls, content: bytes) -> "Head":
        head = load_json(content)
        version = head.get("format_version") if isinstance(head, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            message = f"The vocabulary has format version {version}; this release reads up to {FORMAT_VERSION}."
            raise SignserveError("unknown_version", f"{message} Upgrade signserve.")
        if version not in (1, 2) or not isinstance(head.get("glosses"), list):
            raise SignserveError("bad_vocabulary", f'{HEAD} needs "format_version" and a list of "glosses".')
        if not isinstance(extends := head.get("extends") if version == 2 else [], list):
            raise SignserveError("bad_vocabulary", f'{HEAD} needs a list of names as "extends".')
        return cls(tuple(map(clean_gloss, head["glosses"])), tuple(map(checked_name, extends)))

    def as_json(self) -> bytes:
        """In the lowest version that holds it."""
        fields = {"format_version": 1, "glosses": list(dict.fromkeys(self.glosses))}
        if self.extends:
            fields |= {"format_version": 2, "extends": list(dict.fromkeys(self.extends))}
        return json.dumps(fields).encode()


@dataclass(frozen=True)
class Example:
    gloss: str
    track: Track

    @classmethod
    def read(cls, file: IO[bytes]) -> Stepwise["Example"]:
        """It is not judged as an upload is, since an earlier release may have stored what this one would refuse."""
        frames = []
        sides = HandSides()
        with closing(RecordedKeypoints()) as recorded:
            gloss = clean_gloss((yield from read_json(file, recorded)))
            for frame, *_ in recorded.frames():
                frames.append(sides(frame, Body(frame)))
                yield None
        return cls(gloss, Track.of(frames))

    def as_json(self) -> Steps[str]:
        """A keypoint file with its `gloss`."""
        return write_json(self.track.frames(), self.track.width, self.track.height, gloss=self.gloss)
