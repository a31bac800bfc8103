"""The clips that the stored checkpoints were trained on. A checkpoint knows its clips, so these must not change."""

from itertools import permutations

from signserve.keypoints.track import Track
from tests import made_up
from tests.servers import keypoint_file

KINDS = ("wave", "tap", "circle")


def write_signs(folder):
    for kind in KINDS:
        (folder / kind).mkdir(parents=True)
        for n in range(4):
            (folder / kind / f"{n}.json").write_bytes(keypoint_file(made_up.track(kind, 800 + 100 * n, fps=15)))
    return folder


def sentence(kinds):
    return Track.of(made_up.signing(("rest", 300), *((kind, 900) for kind in kinds), ("rest", 600), fps=15))


def write_sentences(folder):
    folder.mkdir(parents=True)
    sentences = [kinds for length in (1, 2, 3) for kinds in permutations(KINDS, length)] * 2
    for number, kinds in enumerate(sentences):
        (folder / f"{number}.json").write_bytes(keypoint_file(sentence(kinds)))
    rows = [f"{number},{' '.join(kinds)}" for number, kinds in enumerate(sentences)]
    (folder / "labels.csv").write_text("\n".join(["file,glosses", *rows]))
    return folder


def write_mix(folder):
    """Two data sets that each call their signers 0 to 3. One clip has no signer."""
    for name in ("studio", "home"):
        write_signs(folder / name)
        rows = [f"{kind}/{n}.json,{kind},{n}" for kind in KINDS for n in range(4)]
        rows[0] = "wave/0.json,wave," if name == "home" else rows[0]
        (folder / name / "labels.csv").write_text("\n".join(["file,gloss,signer", *rows]))
    return folder


def write_signed_sentences(folder):
    """By five signers, but for the first, which has none."""
    table = write_sentences(folder) / "labels.csv"
    _, *rows = table.read_text().splitlines()
    table.write_text("\n".join(["file,glosses,signer", *(f"{row},{n % 5 if n else ''}" for n, row in enumerate(rows))]))
    return folder
