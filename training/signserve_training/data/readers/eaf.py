"""One ELAN file: its tiers, their annotations with the times that ELAN shows, and the videos that it links."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np

from signserve.errors import SignserveError

_UNIT_MS = {"milliseconds": 1, "PAL-frames": 40, "NTSC-frames": 1001 / 30}
_ENDS = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")


@dataclass(frozen=True)
class Annotation:
    """One that `is_part` of a symbolic subdivision has the times of the whole. `is_spread` times are estimates."""

    text: str
    start_ms: float
    end_ms: float
    is_part: bool = False
    is_spread: bool = False


@dataclass(frozen=True)
class Link:
    """A video's paths as the file has them, the relative one first, and its time when the annotations' is 0."""

    paths: tuple[str, ...]
    origin_ms: float

    @property
    def name(self) -> str:
        return self.paths[0].rpartition("/")[2]


class Eaf:
    """It raises `unreadable` for a file that is not whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _faults():
            self._root = parse(path).getroot()
            self._tiers = {tier.attrib["TIER_ID"]: tier for tier in self._root.iterfind("TIER")}
            if self._root.find("HEADER") is None:
                raise ValueError("it has no header")
            self.links = list(_links(self._root))
            unit_ms = _UNIT_MS[self._root.findall("HEADER")[0].get("TIME_UNITS", "milliseconds")]
            slots = self._root.iterfind("TIME_ORDER/TIME_SLOT")
            values = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in slots}
            self._slots = list(values)
            self._aligned = {name: unit_ms * int(value) for name, value in values.items() if value}
        self.tiers = list(self._tiers)
        self.annotated = [name for name, tier in self._tiers.items() if any(map(_text, tier.iterfind("ANNOTATION/*")))]

    def participant(self, tier: str) -> str | None:
        """Its own, or else that of the nearest tier above it that has one."""
        return next(filter(None, (each.get("PARTICIPANT", "").strip() for each in self._lineage(tier))), None)

    def annotations(self, tier: str) -> list[Annotation]:
        """Those with text, in order. One that refers to another has that one's times."""
        lineage = self._lineage(tier)
        found = []
        with _faults():
            times = self._times(lineage)
            for element in filter(_text, self._tiers[tier].iterfind("ANNOTATION/*")):
                timed, places = element, list[int | None]()
                while reference := timed.get("ANNOTATION_REF"):
                    places.insert(0, self._places[timed.attrib["ANNOTATION_ID"]])
                    timed = self._by_id[reference]
                    if len(places) > len(self._tiers):
                        raise ValueError("its references go round in a circle")
                start, end = (timed.attrib[name] for name in _ENDS)
                parts = [place for place in places if place is not None]
                is_spread = start not in self._aligned or end not in self._aligned
                found.append((parts, Annotation(_text(element), times[start], times[end], bool(parts), is_spread)))
        return [each for _, each in sorted(found, key=lambda pair: (pair[1].start_ms, pair[0]))]

    def _lineage(self, tier: str | None) -> list[Element]:
        """The tier, its parent, and so on up."""
        lineage: list[Element] = []
        while tier in self._tiers and self._tiers[tier] not in lineage:
            lineage.append(self._tiers[tier])
            tier = lineage[-1].get("PARENT_REF")
        return lineage

    def _times(self, lineage: list[Element]) -> dict[str, float]:
        """Each slot's. Those with none are spread evenly along a subdivision, or else along the file's time order."""
        times = dict[str, float](self._aligned)
        for tier in reversed(lineage):
            following = {
                each.attrib[_ENDS[0]]: each.attrib[_ENDS[1]] for each in tier.iterfind("*/ALIGNABLE_ANNOTATION")
            }
            for first in [slot for slot in following if slot in times]:
                run = [first, following.pop(first)]
                while run[-1] not in times and run[-1] in following:
                    run.append(following.pop(run[-1]))
                if len(run) > 2 and run[-1] in times:
                    times |= zip(run, np.linspace(times[first], times[run[-1]], len(run)).tolist(), strict=True)
        known = [(place, times[slot]) for place, slot in enumerate(self._slots) if slot in times] or [(0, 0.0)]
        spread = np.interp(range(len(self._slots)), *np.transpose(known)).tolist()
        return dict(zip(self._slots, spread, strict=True))

    @cached_property
    def _by_id(self) -> dict[str, Element]:
        return {each.attrib["ANNOTATION_ID"]: each for each in self._root.iterfind("TIER/ANNOTATION/*")}

    @cached_property
    def _places(self) -> dict[str, int | None]:
        """Each referring annotation's place among its tier's others with the same parent; None if it has none."""
        siblings = defaultdict(list)
        for name, tier in self._tiers.items():
            for each in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
                siblings[name, each.get("ANNOTATION_REF")].append(each)
        places: dict[str, int | None] = {}
        for group in siblings.values():
            after = {each.get("PREVIOUS_ANNOTATION"): each.attrib["ANNOTATION_ID"] for each in group}
            chain: list[str] = []
            while following := after.pop(chain[-1] if chain else None, None):
                chain.append(following)
            order = chain if len(chain) == len(group) else [each.attrib["ANNOTATION_ID"] for each in group]
            places |= {name: place if len(group) > 1 else None for place, name in enumerate(order)}
        return places


def _text(annotation: Element) -> str:
    return " ".join(annotation.findtext("ANNOTATION_VALUE", "").split())


def _links(root: Element) -> Iterator[Link]:
    for link in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        addresses = (link.get(name) for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
        paths = tuple(unquote(each).replace("\\", "/").removeprefix("file://") for each in addresses if each)
        if paths and not link.get("MIME_TYPE", "").startswith("audio") and not paths[0].lower().endswith(".wav"):
            yield Link(paths, int(link.get("TIME_ORIGIN", 0)))


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (ParseError, ValueError, LookupError, OSError) as error:
        fault = f"it needs {error}, and has none" if isinstance(error, KeyError) else str(error)
        raise SignserveError("unreadable", f"It is no whole ELAN file: {fault}. Save it again in ELAN.") from error
