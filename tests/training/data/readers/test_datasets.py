import csv
import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from signserve.errors import SignserveError
from signserve.keypoints.track import PARTS
from signserve.settings import Settings
from signserve_training.data.dataset import Clip, Excerpt
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_samples
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.data.splits import assign_splits
from signserve_training.recipe import Data, load_recipe
from tests import made_up
from tests.servers import keypoint_file

TRACK = made_up.track()
TABLE = "file,gloss,signer\n007,null,a\n08,NA,b\n9,25,a\n10,größe,b\n"


def write(folder, *names, content=b""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def listed(path):
    return [(clip.source.path.name, clip.gloss, clip.signer) for clip in read_data_set(path).clips]


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode(),
        TABLE.encode("utf-8-sig"),
        f"{TABLE}Total,4,\n".encode(),
        TABLE.replace("signer\n", "signer\n(name),(text),(id)\n").encode(),
        TABLE.replace(",", "\t").encode("utf-16"),
        TABLE.replace(",", ";").replace("\n", "\r\n").encode(),
        TABLE.replace(",", ", ").replace("\n", "\r").encode(),
        f"My signs, 2nd try\n\n{TABLE}".encode(),
        f'"My signs\n{TABLE}'.encode(),
        TABLE.replace("file,", '"File\nname",').encode(),
        f"sep=;\n{TABLE.replace(',', ';')}".encode(),
        TABLE.replace("file,gloss,signer", "File Name,GLOSS ,Signer_ID").encode(),
        TABLE.replace("\n", ",\n,,,\n\n").encode(),
        TABLE.replace("007", "7").replace("08", "clips\\08.mp4").encode(),
    ],
)
def test_a_label_table_reads_the_same_however_it_is_saved(content, tmp_path):
    write(tmp_path, "clips/007.mp4", "clips/08.mp4", "9.mov", "10.mp4", "clips/.DS_Store", "clips/._007.mp4")
    (tmp_path / "labels.csv").write_bytes(content)
    assert listed(tmp_path) == [
        ("007.mp4", "null", "a"),
        ("08.mp4", "NA", "b"),
        ("9.mov", "25", "a"),
        ("10.mp4", "größe", "b"),
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,gloss\n1,a\n", "line 2: '1' could be"),
        ("file,gloss,split\n2,a,later\n", "line 2: the split is 'later'"),
        ("file,gloss\n2,a,b\n", "line 2 has more cells"),
        ("one,two\n2,a\n", "Its headings are: 'one', 'two'. Name the column with --column file="),
        ("file,glosses\n2,a b\n", "use --recipe sentences"),
        ("file,gloss_en,gloss_de\n2,a,b\n", "the gloss could be 'gloss_en' or 'gloss_de'"),
        ("file,gloss,split\n2,a,train\n2,a,test\n", "The whole of 2.mp4 is in several splits"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(table, cause, tmp_path):
    write(tmp_path, "a/1.mp4", "b/1.mp4", "2.mp4")
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(SignserveError, match=cause):
        read_data_set(tmp_path / "t.csv")


def glosses_in(folder, words, saved_as, **options):
    write(folder, *(f"{n}.mp4" for n in range(len(words))))
    rows = "".join(f"{n}.mp4,{word},a\n" for n, word in enumerate(words))
    (folder / "labels.csv").write_bytes(f"file,gloss,signer\n{rows}".encode(saved_as))
    return [clip.gloss for clip in read_data_set(folder, Data(**options)).clips]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "dziękuję proszę"),
        ("cp1252", "niño mañana"),
        ("cp1251", "книга дом спасибо привет"),
        ("cp949", "감사합니다 가족 학교"),
        ("cp874", "ขอบคุณ บ้าน หนังสือ"),
    ],
)
def test_a_table_in_a_code_page_is_never_guessed_at_and_is_read_once_that_is_named(encoding, text, tmp_path):
    words = text.split()
    with pytest.raises(SignserveError, match=r"labels\.csv, line 2, is not UTF-8 .* --encoding"):
        glosses_in(tmp_path, words, encoding)
    assert glosses_in(tmp_path, words, encoding, encoding=encoding) == words
    assert glosses_in(tmp_path, words, "utf-8") == glosses_in(tmp_path, words, "utf-16") == words


def test_a_given_encoding_wins_and_a_wrong_one_is_named(tmp_path):
    assert glosses_in(tmp_path, ["ağaç", "kız"], "cp1254", encoding="Windows-1254") == ["ağaç", "kız"]
    assert glosses_in(tmp_path, ["ağaç"], "utf-8-sig", encoding="utf-8-sig") == ["ağaç"]
    with pytest.raises(SignserveError, match="is not utf-8 text"):
        glosses_in(tmp_path, ["größe"], "cp1252", encoding="utf-8")
    with pytest.raises(SignserveError, match="no encoding 'klingon'"):
        load_recipe("asl", ["data.encoding=klingon"])


def test_letter_case_makes_no_new_sign_or_signer(tmp_path):
    write(tmp_path, *"123")
    (tmp_path / "labels.csv").write_text("file,gloss,signer\n1,Book,Ann\n2,book,ANN\n3,book,Ann\n")
    assert listed(tmp_path) == [(name, "book", "Ann") for name in "123"]


def test_folders(tmp_path):
    write(tmp_path / "plain", "hi/1.mp4", "hi/.DS_Store", "hi/Thumbs.db", "bye/ann/2.mp4", "notes.txt")
    assert listed(tmp_path / "plain") == [("2.mp4", "bye", "ann"), ("1.mp4", "hi", None)]
    write(tmp_path / "split", "train/hi/1.mp4", "Val/hi/2.mp4")
    assert [(clip.gloss, clip.split) for clip in read_data_set(tmp_path / "split").clips] == [
        ("hi", "val"),
        ("hi", "train"),
    ]


def test_lsa64(tmp_path):
    write(tmp_path, "all/001_002_003.mp4", "all/064_010_005.mp4")
    assert listed(tmp_path) == [("001_002_003.mp4", "001", "002"), ("064_010_005.mp4", "064", "010")]


def test_wlasls_own_json(data):
    found = read_data_set(data / "wlasl/WLASL100.json")
    assert (len(found.glosses), found.glosses[0], len(found.clips + found.reading.skipped)) == (100, "book", 1948)
    with (data / "wlasl/clips.csv").open() as file:
        expected = {r["clip"]: (r["gloss"], r["signer"], r["official_split"]) for r in csv.DictReader(file)}
    assert len(found.clips) >= 798 and all((c.gloss, c.signer, c.split) == expected[c.name] for c in found.clips)


def test_wlasls_frame_numbers_cut_a_longer_recording(tmp_path):
    both = made_up.Track.of(made_up.signing(("tap", 1000), ("rest", 1000), ("wave", 1000)))
    write(tmp_path, "1.json", content=keypoint_file(both))
    instance = {"video_id": "1", "signer_id": 4, "split": "test", "frame_start": 41, "frame_end": 75}
    (tmp_path / "WLASL.json").write_text(json.dumps([{"gloss": "wave", "instances": [instance]}]))
    ((sample,), _) = read_samples(read_data_set(tmp_path / "WLASL.json").clips, Settings())
    assert sample.sign.start_ms == pytest.approx(2000, abs=40)


def test_spoter(tmp_path):
    joints = {
        "rightShoulder": 12,
        "leftShoulder": 11,
        "leftEye": 2,
        "indexTip_left": 41,
        "indexTip_right": 62,
        "thumbMP_right": 56,
    }
    row = {"labels": 3}
    for joint, number in joints.items():
        x, y = TRACK.points[:, number, :2].T
        row |= {f"{joint}_X": str(np.nan_to_num(x).tolist()), f"{joint}_Y": str(np.nan_to_num(1 - y).tolist())}
    with (tmp_path / "spoter.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    (clip,) = read_data_set(tmp_path / "spoter.csv", Data(fps=30, aspect=1)).clips
    track, numbers = clip.source(), list(joints.values())
    assert (clip.gloss, track.width) == ("3", track.height)
    np.testing.assert_allclose(track.points[:, numbers], TRACK.points[:, numbers], atol=1e-6)
    np.testing.assert_allclose(track.t_ms, TRACK.t_ms)


def test_kaggle(tmp_path):
    rows = [
        {"frame": 20 + n, "type": part, "landmark_index": index, "x": float(x), "y": float(y), "z": float(z)}
        for n, points in enumerate(TRACK.points)
        for part, span in {"face": slice(0, 40), **PARTS}.items()
        for index, (x, y, z, _) in enumerate(points[span])
    ]
    (tmp_path / "files").mkdir()
    parquet.write_table(pa.Table.from_pylist(rows[::-1]), tmp_path / "files/1.parquet")
    write(tmp_path, "files/2.parquet")
    (tmp_path / "train.csv").write_text(
        "path,participant_id,sequence_id,sign\nfiles/1.parquet,26,1,blow\nfiles/2.parquet,26,2,x\n"
    )
    (sample,), (skipped,) = read_samples(read_data_set(tmp_path).clips, Settings())
    assert (sample.clip.gloss, sample.clip.signer, skipped.clip.name) == ("blow", "26", "files/2.parquet")
    np.testing.assert_allclose(sample.track.points, TRACK.points)


def test_pose_files_in_folders(data, tmp_path):
    for name in ("example", "openpose"):
        write(tmp_path, f"{name}/1.pose", content=(data / f"formats/{name}.pose").read_bytes())
    samples, skipped = read_samples(read_data_set(tmp_path).clips, Settings())
    assert [sample.clip.gloss for sample in samples] == ["example", "openpose"] and not skipped


def clips_by(signers):
    return [Clip(f"{g}{n}", g, Excerpt(None), signer) for g in "abc" for n, signer in enumerate(signers)]


def test_known_signers_are_held_out_whole():
    clips = assign_splits(clips_by("vvwwxxyyzz"), 0.2, 0)
    train, val = ({clip.signer for clip in clips if clip.split == split} for split in ("train", "val"))
    assert len(val) == 1 and len(train) == 4 and not train & val


@pytest.mark.parametrize(("signers", "held"), [([None] * 8, 2), ("x" * 5, 1), ([None] * 2, 1), ([None], 0)])
def test_otherwise_each_sign_gives_its_share(signers, held):
    val = Counter(clip.gloss for clip in assign_splits(clips_by(signers), 0.2, 0) if clip.split == "val")
    assert [val[gloss] for gloss in "abc"] == [held] * 3


@pytest.mark.slow
def test_signs_left_out_stay_out_even_as_duplicates(data):
    wlasl = read_data_set(data / "wlasl")
    recipe = load_recipe("asl", ["data.track_videos=false", "data.first_glosses=150", "data.leave_out=[100, 2000]"])
    corpus = prepare_corpus(wlasl, recipe, Settings())
    banned = {clip.duplicate_group for clip in wlasl.clips if clip.gloss not in corpus.glosses} - {""}
    assert corpus.glosses == wlasl.glosses[:100] and not banned & {s.clip.duplicate_group for s in corpus.samples}
    assert not {s.clip.signer for s in corpus.split("train")} & {s.clip.signer for s in corpus.split("test")}
