"""ELAN's `.eaf` files: one tier's annotations, as stretches of the recording that each file links."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, parse

from signserve.errors import SignserveError
from signserve.files import files_under
from signserve_training.data.dataset import SPLIT_NAMES, Clip, Excerpt
from signserve_training.data.readers.finder import Finder

_RECORDINGS = (".mp4", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".m4v", ".json", ".pose", ".npz")
_SENTENCE_GAP_MS = 600
_MAX_SENTENCE_SIGNS = 12
_SENTENCE_MARGIN_MS = 200  # a gloss is annotated without the hands' rise and fall


@dataclass(frozen=True)
class _Annotation:
    text: str
    start_ms: float
    end_ms: float


def elan_files(path: Path) -> list[Path]:
    return [each for each in (files_under(path) if path.is_dir() else [path]) if each.suffix.lower() == ".eaf"]


def read_elan(path: Path, tier_name: str | None, *, as_sentences: bool = False) -> list[Clip]:
    """By default each annotation is a sign. Letter case is kept, since glossing conventions give it meaning."""
    folder = path if path.is_dir() else path.parent
    find = Finder(folder)
    clips = []
    for file in elan_files(path):
        name = file.relative_to(folder).as_posix()
        try:
            root = parse(file).getroot()
            tier = _tier(root, tier_name, name)
            annotations = _annotations(root, tier)
            recording, origin_ms = _recording(root, file, find)
        except (ParseError, ValueError, LookupError) as error:
            raise SignserveError("bad_table", f"{name} is no whole ELAN file ({error}). Save it again.") from error
        split = SPLIT_NAMES.get(name.partition("/")[0].lower())
        for each in _sentences(annotations) if as_sentences else annotations:
            source = Excerpt(recording, each.start_ms + origin_ms, each.end_ms + origin_ms)
            signer = tier.get("PARTICIPANT", "").strip() or None
            clips.append(Clip(f"{name} at {each.start_ms / 1000:.2f} s", each.text, source, signer, split))
    return clips


def _tier(root: Element, wanted: str | None, place: str) -> Element:
    """By default the only one with annotations, or else the only one with "gloss" in its name."""
    used = {tier.attrib["TIER_ID"]: tier for tier in root.iter("TIER") if len(tier)}
    pattern = (wanted or ("*" if len(used) == 1 else "*gloss*")).casefold()
    found = [wanted] if wanted and wanted in used else [name for name in used if fnmatchcase(name.casefold(), pattern)]
    if len(found) != 1:
        listed = ", ".join(map(repr, used)) or "none"
        fault = f"{place} has {'several tiers' if found else 'no tier'} like {wanted or 'gloss'!r}."
        raise SignserveError("bad_table", f"{fault} Its tiers with annotations are: {listed}. Name one with --tier.")
    return used[found[0]]


def _annotations(root: Element, tier: Element) -> list[_Annotation]:
    """One that refers to another has that one's times. Those with no text or no times are left out."""
    slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
    by_id = {each.attrib["ANNOTATION_ID"]: each for each in root.iterfind("TIER/ANNOTATION/*")}
    found = []
    for annotation in tier.iterfind("ANNOTATION/*"):
        timed = annotation
        for _ in root.iter("TIER"):  # a chain of references is no longer than this
            timed = by_id[timed.get("ANNOTATION_REF") or timed.attrib["ANNOTATION_ID"]]
        start, end = (slots[timed.attrib[name]] for name in ("TIME_SLOT_REF1", "TIME_SLOT_REF2"))
        if (text := " ".join(annotation.findtext("ANNOTATION_VALUE", "").split())) and start and end:
            found.append(_Annotation(text, float(start), float(end)))
    return sorted(found, key=lambda each: each.start_ms)


def _recording(root: Element, file: Path, find: Finder) -> tuple[Path, float]:
    """The first linked one that is here, and its time when the annotations' is 0; or else the file's namesake."""
    for link in root.iter("MEDIA_DESCRIPTOR"):
        for address in () if link.get("MIME_TYPE", "").startswith("audio") else ("RELATIVE_MEDIA_URL", "MEDIA_URL"):
            linked = unquote(link.get(address, "")).replace("\\", "/").removeprefix("file://")
            name = linked.rpartition("/")[2]
            near = next((each for each in (file.parent / linked, file.parent / name) if each.is_file()), None)
            if name and (found := near or find(name, file.name)).is_file():
                return found, float(link.get("TIME_ORIGIN", 0))
    for namesake in (file.with_suffix(ending) for each in _RECORDINGS for ending in (each, each.upper())):
        if namesake.is_file():
            return namesake, 0
    message = (
        f"The recording of {file.name} is not here. Put it beside that file, under the same name or the linked one."
    )
    raise SignserveError("unknown_data", message)


def _sentences(annotations: list[_Annotation]) -> list[_Annotation]:
    """A tier of mostly several words has a sentence in each annotation. In a tier of signs, pauses part them."""
    if sum(" " in each.text for each in annotations) > len(annotations) / 2:
        return annotations
    groups: list[list[_Annotation]] = []
    for each in annotations:
        if (
            not groups
            or each.start_ms - groups[-1][-1].end_ms > _SENTENCE_GAP_MS
            or len(groups[-1]) == _MAX_SENTENCE_SIGNS
        ):
            groups.append([])
        groups[-1].append(replace(each, text=each.text.replace(" ", "_")))
    return [
        _Annotation(
            " ".join(each.text for each in group),
            max(group[0].start_ms - _SENTENCE_MARGIN_MS, 0),
            group[-1].end_ms + _SENTENCE_MARGIN_MS,
        )
        for group in groups
    ]
