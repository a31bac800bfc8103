"""Clips labelled by their paths: the folders that they are in, or LSA64's file names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from signserve.errors import SignserveError
from signserve.files import files_under, may_be_clip
from signserve_training.data.dataset import SPLIT_NAMES, Clip, DataSet, Excerpt, Reading, split_of

_LSA64_NAME = re.compile(r"(\d{3})_(\d{3})_\d{3}(_left|_right)?")
_SIGNER_ID = re.compile(r"(?i)(s|p|u|signer|user|subject|participant|person)[ _-]?\d+")

Folders = tuple[str, ...]  # those that a clip is in, from the top


def read_folders(folder: Path, named: str | None) -> DataSet:
    """`named` says what each level of folders is, as `*/gloss/signer` does."""
    reading = Reading("a folder for each sign")
    files = []
    for file in (path.relative_to(folder) for path in files_under(folder)):
        if len(file.parts) > 1 and may_be_clip(file):
            files.append(file)
        else:
            reading.skipped.append(
                (file.as_posix(), "It is in no sign's folder." if may_be_clip(file) else "It is no clip.")
            )
    levels = named.split("/") if named else _levels([file.parts[:-1] for file in files])
    clips = []
    for file in files:
        name, parts = file.as_posix(), dict(zip(levels, file.parts[:-1], strict=False))
        if "gloss" in parts:
            split = split_of(parts.get("split", ""), name)
            clips.append(Clip(name, parts["gloss"], Excerpt(folder / file), parts.get("signer"), split))
        else:
            reading.skipped.append((name, "It is in no sign's folder."))
    for n in range(max((len(file.parts) - 1 for file in files), default=0)):
        source = f"level {n + 1} of the folders, such as {next(f.parts[n] for f in files if len(f.parts) > n + 1)!r}"
        if n < len(levels) and levels[n] != "*":
            reading.use(levels[n], source)
        else:
            reading.unused.append(source)
    return DataSet.of(clips, reading)


def _levels(paths: Sequence[Folders]) -> list[str]:
    """SIGN or SIGN/SIGNER, with a level of splits anywhere. Any other arrangement is put to the user."""
    depth = min(map(len, paths), default=0)
    splits = [n for n in range(depth) if depth > 1 and all(path[n].lower() in SPLIT_NAMES for path in paths)][:1]
    rest = [tuple(part for n, part in enumerate(path) if n not in splits) for path in paths]

    def with_split(*levels: str) -> list[str]:
        for n in splits:
            return [*levels[:n], *["*"] * (n - len(levels)), "split", *levels[n:]]
        return [*levels]

    deep = [path for path in rest if len(path) > 1]
    if len(deep) > len(rest) / 2 and not _has_signers_below(deep):
        choices = (with_split("*", "gloss"), with_split("gloss", "signer"), with_split("signer", "gloss"))
        listed = " or ".join(f"--folders '{'/'.join(each)}'" for each in choices)
        example = "/".join(paths[rest.index(deep[0])])
        fault = f"In a path such as {example}/, it is unclear which folder names the sign."
        raise SignserveError("unknown_data", f"{fault} Say what each level is, as in {listed}.")
    return with_split("gloss", "signer")


def _has_signers_below(paths: Sequence[Folders]) -> bool:
    """A signer makes several signs, while a category's sign is in no other category."""
    above, below = (all(_SIGNER_ID.fullmatch(path[n]) for path in paths) for n in (0, 1))
    if above != below:
        return below
    tops = defaultdict(set)
    for path in paths:
        tops[path[1]].add(path[0])
    return sum(len(tops[path[1]]) > 1 for path in paths) >= len(paths) / 2


def read_lsa64(folder: Path) -> DataSet:
    """Files named SIGN_SIGNER_REPETITION. The names give only a sign's number, so that is its gloss."""
    reading = Reading("LSA64", {"gloss": ["a file's first number"], "signer": ["a file's second number"]})
    clips = []
    for path in files_under(folder):
        if match := _LSA64_NAME.fullmatch(path.stem):
            clips.append(Clip(path.name, match[1], Excerpt(path), match[2]))
        else:
            reading.skipped.append((path.name, "It is not named SIGN_SIGNER_REPETITION."))
    return DataSet.of(clips, reading)
