"""Clips in files of their own, labelled by folder, by a table, by LSA64's file names or by WLASL's JSON."""

import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve_training.datasets.clips import Clip, DataSet, Excerpt, Split
from signserve_training.datasets.table import Row

FILE = ("file", "filename", "path", "filepath", "video", "clip", "videoid", "clipid", "id")
GLOSS = ("gloss", "sign", "label", "word", "class")
SIGNER = ("signer", "signerid", "participant", "participantid", "person", "subject")
_SPLITS: dict[str, Split] = {"train": "train", "val": "val", "test": "test"}
_SPLITS |= {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_LSA64_NAME = re.compile(r"(\d{3})_(\d{3})_\d{3}(_left|_right)?")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_WLASL_FPS = 25  # its frame numbers count at this rate, from 1


def files_under(folder: Path) -> list[Path]:
    """Every file but those that operating systems leave lying about."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(p.startswith(".") or p.lower() in _CLUTTER for p in path.relative_to(folder).parts)
    )


def read_folders(folder: Path) -> DataSet:
    """SIGN/CLIP, or SIGN/SIGNER/CLIP; either of them perhaps inside train/, val/ and test/."""
    files = [path.relative_to(folder) for path in files_under(folder) if path.parent != folder]
    tops = {file.parts[0].lower() for file in files}
    has_splits = tops <= _SPLITS.keys() and all(len(file.parts) > 2 for file in files)
    clips = []
    for file in files:
        split, (gloss, *signer) = (
            (_SPLITS[file.parts[0].lower()], file.parts[1:-1]) if has_splits else (None, file.parts[:-1])
        )
        clips.append(Clip(file.as_posix(), gloss, Excerpt(folder / file), signer[0] if signer else None, split))
    return DataSet.of(clips)


def read_lsa64(folder: Path) -> DataSet:
    """Files named SIGN_SIGNER_REPETITION. The names give only a sign's number, so that is its gloss."""
    named = ((path, _LSA64_NAME.fullmatch(path.stem)) for path in files_under(folder))
    return DataSet.of([Clip(path.name, match[1], Excerpt(path), match[2]) for path, match in named if match])


class Finder:
    """Finds a file that a table names by path, by name or by name without its ending."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for path in files_under(folder):
            for name in {path.relative_to(folder).as_posix(), path.name, path.stem}:
                self._by_name[self._key(name)].append(path)

    @staticmethod
    def _key(name: str) -> str:
        # A spreadsheet drops an id's leading zeros.
        return name.lstrip("0") or "0" if name.isdigit() else unicodedata.normalize("NFC", name).casefold()

    def __call__(self, name: str, place: str) -> Path:
        path = self._folder / name.replace("\\", "/")
        if path.is_file():
            return path
        found = self._by_name.get(self._key(name.replace("\\", "/")), [])
        found = [each for each in found if name in (each.name, each.stem)] or found
        if len(found) > 1:
            raise SignserveError("bad_table", f"{place}: {name!r} could be {found[0]} or {found[1]}. Give its path.")
        return found[0] if found else path


def split_of(text: str, place: str) -> Split | None:
    if text and text.lower() not in _SPLITS:
        raise SignserveError("bad_table", f"{place}: the split is {text!r}; write train, val or test.")
    return _SPLITS.get(text.lower())


def one_spelling(values: list[str]) -> list[str]:
    """Values that differ only in letter case or width all become the commonest of them."""
    folded = [unicodedata.normalize("NFKC", value).casefold() for value in values]
    commonest = dict(pair for pair, _ in reversed(Counter(zip(folded, values, strict=True)).most_common()))
    return [commonest[key] for key in folded]


def read_label_table(rows: list[Row], folder: Path) -> DataSet:
    find, clips = Finder(folder), []
    glosses, signers = (one_spelling([row.first(*headings) for row in rows]) for headings in (GLOSS, SIGNER))
    for row, gloss, signer in zip(rows, glosses, signers, strict=True):
        name = row.first(*FILE)
        source, split = Excerpt(find(name, row.place)), split_of(row.first("split"), row.place)
        clips.append(Clip(name or row.place, gloss, source, signer or None, split, row.first("variant")))
    return DataSet.of(clips)


def read_wlasl_json(path: Path) -> DataSet:
    """Videos are in `videos/` beside the file, or else anywhere below. The split, WLASL's own, shares signers."""
    videos = path.parent / "videos"
    find, clips = Finder(videos if videos.is_dir() else path.parent), []
    try:
        entries = load_json(path.read_bytes())
        for entry in entries:
            for item in entry["instances"]:
                first, last, name = item.get("frame_start", 1), item.get("frame_end", -1), str(item["video_id"])
                end_ms = float("inf") if last < 0 else last * 1000 / _WLASL_FPS
                source = Excerpt(find(name, path.name), max(first - 1, 0) * 1000 / _WLASL_FPS, end_ms)
                signer, split = str(item["signer_id"]), split_of(item.get("split", ""), path.name)
                clips.append(Clip(name, str(entry["gloss"]), source, signer, split, str(item.get("variation_id", ""))))
    except (KeyError, TypeError, AttributeError) as error:
        message = f'{path.name} is not WLASL\'s list of {{"gloss", "instances"}} ({error!r}).'
        raise SignserveError("unknown_data", message) from error
    return DataSet(clips, list(dict.fromkeys(clip.gloss for clip in clips)), {})
