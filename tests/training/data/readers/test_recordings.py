"""Long recordings, cut by ELAN files or by a table's times."""

import json
import shutil
from dataclasses import replace

import pytest

from signserve.keypoints.track import Track
from signserve.settings import Settings
from signserve_training.data.dataset import Clip, Excerpt
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_tracks
from signserve_training.data.splits import assign_splits
from signserve_training.recipe import Data
from tests import made_up
from tests.elan import write_eaf
from tests.servers import keypoint_file
from tests.training.corpora import read, refusal

SIGNS = [(1000, 1500, "HAUS"), (1600, 2000, "thank  you"), (5000, 5500, "Größe"), (6000, 6100, " ")]


def stretches(clips):
    return [(clip.source.path.name, clip.source.start_ms, clip.source.end_ms, clip.gloss) for clip in clips]


def read_sentences(path, **options):
    return read(path, sentences=True, **options).clips


def test_a_tier_is_read_as_signs_or_as_sentences(tmp_path):
    (tmp_path / "media").mkdir()
    (tmp_path / "media/day 1.mp4").touch()
    tiers = {"RH-IDgloss": SIGNS, "Translation": [(900, 2100, "my house"), (2100, 3000, "is big")]}
    write_eaf(tmp_path / "test/a.eaf", tiers, "day%201.mp4", origin_ms=100, participant="S1")
    clips = read_data_set(tmp_path).clips
    assert stretches(clips) == [("day 1.mp4", a + 100, b + 100, " ".join(text.split())) for a, b, text in SIGNS[:3]]
    assert {(clip.signer, clip.split) for clip in clips} == {("S1", "test")}
    assert [each[1:] for each in stretches(read_sentences(tmp_path))] == [
        (900, 2300, "HAUS thank_you"),
        (4900, 5800, "Größe"),
    ]
    assert [clip.gloss for clip in read_sentences(tmp_path, tier="trans*")] == ["my house", "is big"]


def test_a_tier_that_refers_to_another_has_its_times(tmp_path):
    (tmp_path / "a.MOV").touch()
    document = write_eaf(tmp_path / "a.eaf", {"strokes": SIGNS[:1]})
    document.add_linguistic_type("linked", "Symbolic_Association", timealignable=False)
    document.add_tier("Gloss", "linked", "strokes")
    document.add_ref_annotation("Gloss", "strokes", 1200, "HOME")
    document.to_file(str(tmp_path / "a.eaf"))
    assert stretches(read_data_set(tmp_path / "a.eaf").clips) == [("a.MOV", 1000, 1500, "HOME")]


def test_what_is_unsure_or_missing_is_named(tmp_path):
    write_eaf(path := tmp_path / "a.eaf", {"GlossL": SIGNS, "GlossR": SIGNS}, "a.mp4")
    assert "'GlossL', 'GlossR'. Name one with --tier" in refusal(path)
    assert "a.eaf: Its recording is not here" in refusal(path, tier="GlossR")
    assert "as the format lsa64" in refusal(tmp_path, format="lsa64")
    path.write_bytes(path.read_bytes()[:500])
    assert "a.eaf: It is no whole ELAN file" in refusal(path)


def test_a_file_that_elan_wrote(data, tmp_path):
    shutil.copy(data / "formats/example.eaf", tmp_path)
    (tmp_path / "video_02.mp4").touch()
    first, *_ = read_data_set(tmp_path, Data(tier="words")).clips
    assert (first.signer, first.source) == ("s001", Excerpt(tmp_path / "video_02.mp4", 490, 1590))


@pytest.mark.parametrize(
    "table",
    [
        "file,gloss,start,end\na.mp4,x,61.5,63",
        "file;gloss;Start (s);End (s)\na.mp4;x;61,5;63",
        "file,gloss,start_ms,end_ms\na.mp4,x,61500,63000",
        "file\tgloss\tBegin Time - hh:mm:ss.ms\tEnd Time - msec\na.mp4\tx\t00:01:01.500\t63000",
        "file,gloss,start_ms,end_ms\na.mp4,x,6.15E+04,63000.0",
        "video\tSTART_REALIGNED\tEND_REALIGNED\tgloss\na\t61.5\t63\tx",
        "Video file,Sign gloss,signOnset (ms),signOffset (ms)\nD:\\corpus\\a.mp4,x,61500,63000",
        "file,gloss,from,to,start_handshape\na.mp4,x,61.5,63,B",
        "file,gloss,start,duration\na.mp4,x,61.5,1.5",
        "file,gloss,start,end\n,,(s),(s)\na.mp4,x,61.5,63\nTotal,1,,1.5",
        "file,gloss,frame_start,end_frame\na.mp4,x,1230,1260",
    ],
)
def test_a_tables_times_cut_the_recording(table, tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "labels.csv").write_text(table)
    assert stretches(read_data_set(tmp_path, Data(fps=20)).clips) == [("a.mp4", 61500, 63000, "x")]
    assert "frame" in table or stretches(read_sentences(tmp_path)) == [("a.mp4", 61500, 63000, "x")]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("start,end\na,x,2,1", "not after"),
        ("start,end\na,x,soon,1", "no time"),
        ("start_frame\na,x,9", "--fps"),
        ('start_ms,end_ms\na,x,"61,500","63,000"', "thousands"),
    ],
)
def test_times_that_cannot_be_meant(table, cause, tmp_path):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "labels.csv").write_text(f"file,gloss,{table}")
    assert cause in refusal(tmp_path) and "line 2" in refusal(tmp_path)


def test_a_long_recording_is_cut_and_a_trimmed_one_is_not_cut_again(tmp_path):
    (long := tmp_path / "long.json").write_bytes(keypoint_file(Track.of(made_up.signing(("wave", 130_000), fps=5))))
    (short := tmp_path / "short.json").write_bytes(keypoint_file(made_up.track()))  # of 1.6 s
    sources = [Excerpt(long, 125_000, 127_000), Excerpt(long, 1000, 3000, True), Excerpt(short, 400, 2000, True)]
    clips = [Clip("", "x", source) for source in (*sources, Excerpt(long, 1e6, 2e6))]
    tracks, (skipped,) = read_tracks(clips, Settings())
    assert [round(track.t_ms[-1] - track.t_ms[0], -2) for _, track in tracks] == [2000, 2000, 1600]
    assert "Times are in seconds" in skipped.reason


@pytest.mark.parametrize("signers", [None, "AABBCC"])
def test_a_recording_stays_in_one_split(signers, tmp_path):
    clips = [
        Clip(
            f"{take} {n}",
            f"rare{take}" if n == 0 else "usual",
            Excerpt(tmp_path / str(take), n, n + 1),
            signers and signers[take],
        )
        for take in range(6)
        for n in range(5)
    ]
    split = assign_splits(clips, 0.2, 0)
    assert {clip.split for clip in split} == {"train", "val"}
    assert len({(clip.signer or clip.recording, clip.split) for clip in split}) == (3 if signers else 6)
    assert {
        clip.split for clip in assign_splits([replace(clip, source=clips[1].source) for clip in clips], 0.2, 0)
    } == {"train"}


def test_spoters_files_say_their_splits(tmp_path):
    for name, label in (("WLASL100_train_25fps", 1), ("WLASL100_val_25fps", 2)):
        (tmp_path / f"{name}.csv").write_text(
            f'labels,rightShoulder_X,indexTip_left_Y\n{label},"{json.dumps([1, 2])}",[]'
        )
    assert [(clip.gloss, clip.split) for clip in read_data_set(tmp_path).clips] == [("1", "train"), ("2", "val")]
