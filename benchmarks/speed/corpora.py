"""How the time to read a corpus's labels grows with the corpus. Its videos are empty files, which are never opened."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import thread_time

import pympi

from benchmarks.figures import Table, ratio
from benchmarks.run import Run
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.summary import summary

CLIPS, GROWTH, ROUNDS = 2000, 10, 7
_SIGNS = 200
_GLOSSES_A_FILE = 20


def _eaf(path: Path, count: int) -> None:
    """Glosses, and a tier that refers to each of them."""
    path.with_suffix(".mp4").touch()
    document = pympi.Eaf()
    document.add_linked_file(f"file:///corpus/{path.stem}.mp4", f"./{path.stem}.mp4", "video/mp4")
    document.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    document.add_tier("Gloss")
    document.add_tier("Note", "note", "Gloss")
    for n in range(count):
        document.add_annotation("Gloss", 1000 * n, 1000 * n + 800, f"sign {n % _SIGNS}")
    # pympi's own call searches the whole tier for each.
    document.tiers["Note"][1].update({f"n{name}": (name, "note", None, None) for name in document.tiers["Gloss"][0]})
    document.to_file(str(path))


def one_elan_file(folder: Path, count: int) -> None:
    _eaf(folder / "long.eaf", count)


def elan_files(folder: Path, count: int) -> None:
    for n in range(count // _GLOSSES_A_FILE):
        _eaf(folder / f"{n}.eaf", _GLOSSES_A_FILE)


def label_table(folder: Path, count: int) -> None:
    (folder / "videos").mkdir()
    for n in range(count):
        (folder / "videos" / f"{n}.mp4").touch()
    rows = (f"{n}.mp4,sign {n % _SIGNS},signer {n % 20}\n" for n in range(count))
    (folder / "labels.csv").write_text("file,gloss,signer\n" + "".join(rows), encoding="utf-8")


def timed_table(folder: Path, count: int) -> None:
    (folder / "long.mp4").touch()
    rows = (f"long.mp4,sign {n % _SIGNS},{n}.1,{n}.9\n" for n in range(count))
    (folder / "labels.csv").write_text("file,gloss,start,end\n" + "".join(rows), encoding="utf-8")


def sign_folders(folder: Path, count: int) -> None:
    for n in range(count):
        (folder / f"sign {n % _SIGNS}").mkdir(exist_ok=True)
        (folder / f"sign {n % _SIGNS}" / f"{n}.mp4").touch()


LAYOUTS: dict[str, Callable[[Path, int], None]] = {
    "One ELAN file": one_elan_file,
    "Many ELAN files": elan_files,
    "A label table": label_table,
    "A table of times in one recording": timed_table,
    "A folder for each sign": sign_folders,
}


def seconds_to_read(folder: Path, count: int) -> float:
    start_s = thread_time()
    summary(found := read_data_set(folder), folder)
    taken_s = thread_time() - start_s
    assert len(found.clips) == count
    return taken_s


def measure(_: Run) -> Iterator[Table]:
    table = Table("corpora", ["Layout", f"{CLIPS:,} clips, s", f"{CLIPS * GROWTH:,} clips, s", "Growth"])
    for name, write in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            corpora = (Path(large), CLIPS * GROWTH), (Path(small), CLIPS)
            for corpus in corpora:
                write(*corpus)
                seconds_to_read(*corpus)
            rounds = [[seconds_to_read(*corpus) for corpus in corpora] for _round in range(ROUNDS)]
        longer, shorter = (sum(each) / ROUNDS for each in zip(*rounds, strict=True))
        table.add(name, f"{shorter:.2f}", f"{longer:.2f}", ratio(rounds, "×"))
    yield table
