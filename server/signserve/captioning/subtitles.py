"""A transcript as JSON, WebVTT, SubRip, ELAN or plain text. A gloss is never markup."""

import mimetypes
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import Self
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from signserve.schemas import CaptionFormat, Transcript

MEDIA_TYPES = {
    "json": "application/json",
    "vtt": "text/vtt",
    "srt": "application/x-subrip",
    "eaf": "application/xml",
    "txt": "text/plain",
}

_READING_MS = 1000  # a subtitle stays at least this long, unless the next one comes
_JOINER = "\u2060"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class MediaLink:
    """Where an ELAN file's recording is. ELAN tries `address`, and then `relative`, from the file's own folder."""

    address: str
    relative: str

    @classmethod
    def of(cls, recording: Path, folder: Path) -> Self:
        path = recording.absolute()
        is_near = path.anchor == folder.absolute().anchor  # on Windows, on one drive
        return cls(path.as_uri(), f"./{Path(os.path.relpath(path, folder)).as_posix() if is_near else path.name}")

    @classmethod
    def beside(cls, name: str) -> Self:
        return cls(f"file:///{quote(name)}", f"./{name}")


def write(transcript: Transcript, kind: CaptionFormat, media: MediaLink | None = None) -> str:
    if kind == "json":
        return transcript.model_dump_json()
    if kind == "eaf":
        return _elan(transcript, media)
    if kind == "txt":
        return "".join(f"{phrase}\n" for phrase in transcript.phrases)
    cues = []
    for number, (start, end, gloss) in enumerate(_timed(transcript, _READING_MS), 1):
        # SubRip has no escapes. An invisible joiner keeps players from seeing tags or a time line.
        inert = gloss.replace("<", f"<{_JOINER}").replace("{", f"{{{_JOINER}").replace("-->", f"--{_JOINER}>")
        text, mark = (escape(gloss, quote=False), ".") if kind == "vtt" else (inert, ",")
        cues.append(f"{number}\n{_clock(start, mark)} --> {_clock(end, mark)}\n{text}\n")
    return "\n".join(["WEBVTT\n", *cues] if kind == "vtt" else cues)


def _timed(transcript: Transcript, min_ms: int) -> Iterator[tuple[int, int, str]]:
    """In whole milliseconds, none negative, empty or overlapping."""
    captions = transcript.captions
    end = 0
    for number, caption in enumerate(captions, 1):
        start = max(round(caption.start_ms), end)
        limit = captions[number].start_ms if number < len(captions) else float("inf")
        end = max(round(min(max(caption.end_ms, start + min_ms), limit)), start + 1)
        yield start, end, caption.gloss or ""


def _clock(ms: int, mark: str) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


def _elan(transcript: Transcript, media: MediaLink | None) -> str:
    schema = {
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
    }
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", schema, AUTHOR="signserve", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media and not _NOT_IN_XML.search(media.relative):
        kind = mimetypes.guess_type(media.relative)[0] or "unknown"
        SubElement(
            header, "MEDIA_DESCRIPTOR", MEDIA_URL=media.address, MIME_TYPE=kind, RELATIVE_MEDIA_URL=media.relative
        )
    slots = SubElement(root, "TIME_ORDER")
    tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="gloss", TIER_ID="gloss", ANNOTATOR=f"model {transcript.model}")
    for number, (start, end, gloss) in enumerate(_timed(transcript, 0), 1):
        first, second = f"ts{2 * number - 1}", f"ts{2 * number}"
        for slot, time in ((first, start), (second, end)):
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        ends = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": second}
        SubElement(
            SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ends), "ANNOTATION_VALUE"
        ).text = gloss
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="gloss", TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    indent(root)
    document = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'
