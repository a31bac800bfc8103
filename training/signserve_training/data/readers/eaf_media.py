"""Tells which recording an ELAN tier is about, and where that is now."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from signserve.errors import SignserveError
from signserve.tables import heading_words
from signserve_training.data.readers.eaf import Eaf, Link
from signserve_training.data.readers.finder import Finder

_ENDINGS = (".mp4", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".m4v", ".json", ".pose", ".npz")


def fits(name: str, pattern: str) -> bool:
    """Letter case does not matter, and `*` stands for any text."""
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())


def recording_of(eaf: Eaf, tier: str, signer: str | None, find: Finder, chosen: Sequence[str]) -> tuple[Path, float]:
    """With its time when the annotations' is 0. `chosen` is the option `tier_video`. Raises `unreadable` if it is gone.

    A video that was converted is known by its name without the ending. So is one that was renamed as the ELAN file is,
    if that links no other.
    """
    links = _chosen(eaf, tier, chosen) or _likely(eaf, tier, signer or eaf.participant(tier))
    for link in links:
        if found := _located(link, eaf.path, find):
            return found, link.origin_ms
    if len(eaf.links) < 2 and (namesake := _converted(eaf.path.stem, eaf.path.parent, find, anywhere=False)):
        return namesake, links[0].origin_ms if links else 0
    name = links[0].name if links else f"{eaf.path.stem}.mp4"
    raise SignserveError("unreadable", f"Its recording is not here. Put it beside the ELAN file, as {name}.")


def _chosen(eaf: Eaf, tier: str, chosen: Sequence[str]) -> list[Link]:
    for tiers, _, video in (each.rpartition("=") for each in chosen):
        if fits(tier, tiers or "*"):
            links = [link for n, link in enumerate(eaf.links, 1) if video == str(n) or fits(link.name, video)]
            if not links:
                raise SignserveError("unreadable", f"It links no video like {video!r}, only: {_listed(eaf)}.")
            return links
    return []


def _likely(eaf: Eaf, tier: str, signer: str | None) -> list[Link]:
    """The videos that are named after the tier's signer; or all of them, if they cannot be of several people."""
    if len(eaf.links) < 2:
        return eaf.links
    ids = [word for word in heading_words(tier) if re.fullmatch(r"[^\W\d]+\d+", word)]  # such as S2
    for clue in filter(None, (" ".join(heading_words(signer or "")), *ids)):
        named = [link for link in eaf.links if f" {clue} " in f" {' '.join(heading_words(link.name))} "]
        if len(clue) > 1 and 0 < len(named) < len(eaf.links):
            return named
    if len(eaf.annotated) < 2 or (signer and set(map(eaf.participant, eaf.annotated)) <= {signer, None}):
        return eaf.links
    fault = f"{eaf.path.name} links several videos, and does not say which shows the tier {tier!r}: {_listed(eaf)}."
    advice = f"Name it by its number or by a pattern, as in --tier-video '{tier}=2'."
    raise SignserveError("unknown_data", f"{fault} {advice}")


def _listed(eaf: Eaf) -> str:
    return ", ".join(f"{n}. {link.name}" for n, link in enumerate(eaf.links, 1)) or "none"


def _located(link: Link, file: Path, find: Finder) -> Path | None:
    near = (file.parent / each for each in (*link.paths, link.name))
    if found := next((each for each in near if each.is_file()), None):
        return found
    if len(elsewhere := find.all(link.name)) > 1:
        raise SignserveError("unreadable", f"Its recording could be {elsewhere[0]} or {elsewhere[1]}. Link it again.")
    return elsewhere[0] if elsewhere else _converted(PurePosixPath(link.name).stem, file.parent, find, anywhere=True)


def _converted(stem: str, folder: Path, find: Finder, *, anywhere: bool) -> Path | None:
    """A recording of that name with any ending: in `folder`, or in the one other folder that has any."""
    for ending in (each for lower in _ENDINGS for each in (lower, lower.upper())):
        if (near := folder / f"{stem}{ending}").is_file():
            return near
    found = [path for path in find.all(stem) if path.suffix.lower() in _ENDINGS] if anywhere else []
    return found[0] if len({path.parent for path in found}) == 1 else None
