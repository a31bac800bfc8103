"""Tables and folders that are not laid out as the manual's examples are."""

import io

import numpy as np
import pytest

from signserve.settings import Settings
from signserve_training.data.samples import read_tracks
from tests import made_up
from tests.elan import write_eaf
from tests.training.corpora import lay_out, read, refusal, stretches
from tests.videos import empty_room, encode


def labels(path, **options):
    return [(clip.source.path.name, clip.gloss, clip.signer, clip.split) for clip in read(path, **options).clips]


@pytest.mark.parametrize("header", ["user_id,subset", "Speaker,fold_name", "performerID,Train/Test"])
def test_signers_and_splits_are_read_under_other_headings(header, tmp_path):
    table = f"file,gloss,{header},signer_age\n1,a,u1,train,30\n2,a,u2,TEST,41\n"
    lay_out(tmp_path, "1.mp4", "2.mp4", labels_csv=table)
    assert labels(tmp_path) == [("1.mp4", "a", "u1", "train"), ("2.mp4", "a", "u2", "test")]
    assert read(tmp_path).reading.unused == ["the column 'signer_age'"]


def test_any_column_can_be_named_or_set_aside(tmp_path):
    lay_out(tmp_path, "1.mp4", t_csv="My corpus,2025\nDatei,Lemma,Wer,Von,Bis,subset\n1,HAUS,Ann,500,900,test\n")
    columns = {"file": "Datei", "gloss": "lemma", "signer": "Wer", "start": "Von", "end": "Bis", "split": ""}
    assert labels(tmp_path, columns=columns, time_unit="ms") == [("1.mp4", "HAUS", "Ann", None)]
    assert stretches(tmp_path, columns=columns, time_unit="ms")[0][1:3] == (500, 900)
    assert "no column 'Who'. Its headings are: 'Datei'" in refusal(tmp_path, columns=columns | {"signer": "Who"})


def test_of_several_columns_of_names_the_one_that_names_files_is_used(tmp_path):
    lay_out(tmp_path, "x-front.mp4", labels_csv="VIDEO_ID,VIDEO_NAME,gloss\nx,x-front,a\n")
    assert labels(tmp_path) == [("x-front.mp4", "a", None, None)]


@pytest.mark.parametrize("times", ["t0,t1", "start,t1"])
def test_one_uncut_file_under_several_glosses_is_refused(times, tmp_path):
    lay_out(tmp_path, "a.mp4", labels_csv=f"file,gloss,{times}\na,x,1,2\na,y,3,4\n")
    assert "The whole of a.mp4 has several glosses: 'x', 'y'" in refusal(tmp_path)
    assert len(stretches(tmp_path, columns={"start": times[:-3], "end": "t1"})) == 2


def test_a_rare_stretch_under_two_glosses_is_skipped_by_name(tmp_path):
    rows = "".join(f"a,x,{n},{n + 1}\n" for n in range(30))
    found = read(lay_out(tmp_path, "a.mp4", labels_csv=f"file,gloss,start,end\n{rows}a,y,7,8\n"))
    assert [name for name, _ in found.reading.skipped] == ["a at 7.00 s (x)", "a at 7.00 s (y)"]
    assert len(found.clips) == 29


def test_an_empty_time_is_the_recordings_own_unless_that_takes_in_another_row(tmp_path):
    rows = "a.mp4,first,,1\na.mp4,whole,2,3\na.mp4,gap,,5\na.mp4,next,6,7\na.mp4,untimed,,\n"
    lay_out(tmp_path, "a.mp4", labels_csv=f"file,gloss,start,end\n{rows}")
    assert [each[1:] for each in stretches(tmp_path)] == [
        (0, 1000, "first"),
        (2000, 3000, "whole"),
        (6000, 7000, "next"),
    ]
    assert [name for name, _ in read(tmp_path).reading.skipped] == [
        "labels.csv, line 4 (gap)",
        "labels.csv, line 6 (untimed)",
    ]


def test_times_are_written_as_stored_checkpoints_have_digested_them(tmp_path):
    lay_out(
        tmp_path, "a.mp4", "b.mp4", "c.mp4", labels_csv="file,gloss,start,end\na.mp4,x,,\nb.mp4,y,,2\nc.mp4,z,0,1\n"
    )
    assert repr([each[1:3] for each in stretches(tmp_path)]) == "[(0, inf), (0, 2000.0), (0.0, 1000.0)]"
    write_eaf(path := tmp_path / "a.eaf", {"Gloss": [(100, 900, "x")]})
    assert repr(stretches(path)[0][1:3] + stretches(path, sentences=True)[0][1:3]) == "(100.0, 900.0, 0.0, 1100.0)"


def test_a_gloss_is_tidied_and_one_with_a_control_code_makes_no_sign(tmp_path):
    lay_out(tmp_path, "a.mp4", "b.mp4", labels_csv='file,gloss\na.mp4,"thank\n you"\nb.mp4,\x1b[32mgo\x1b[0m\n')
    assert [clip.gloss for clip in read(tmp_path).clips] == ["thank you"]
    assert read(tmp_path).reading.skipped == [("b.mp4", "Its gloss has a control code.")]


def test_times_in_another_unit_than_their_heading_says_are_refused(tmp_path):
    lay_out(tmp_path, "a.mp4", labels_csv="file,gloss,start,end\na,x,0,1500\na,y,2000,3100\n")
    assert "--time-unit" in refusal(tmp_path)
    assert stretches(tmp_path, time_unit="ms")[1][1:3] == (2000, 3100)


def test_frames_count_at_the_videos_own_rate(tmp_path):
    lay_out(tmp_path, labels_csv="file,gloss,start_frame,end_frame\nslow,x,10,20\nquick,x,10,20\n")
    for name, fps in (("slow", 10), ("quick", 50)):
        (tmp_path / f"{name}.mp4").write_bytes(encode(empty_room(), fps=fps))
    assert [each[1:3] for each in stretches(tmp_path)] == [(1000, 2000), (200, 400)]
    assert [each[1:3] for each in stretches(tmp_path, fps=25)] == [(400, 800)] * 2


def test_asl_citizen_has_a_table_for_each_split_in_a_folder_beside_the_videos(tmp_path):
    header = "Participant ID,Video file,Gloss,ASL-LEX Code\n"
    lay_out(tmp_path, "videos/1.mp4", "videos/2.mp4")
    lay_out(tmp_path / "splits", train_csv=f"{header}P1,1.mp4,GO,A_1\n", test_csv=f"{header}P2,2.mp4,GO,A_1\n")
    assert labels(tmp_path) == [("2.mp4", "GO", "P2", "test"), ("1.mp4", "GO", "P1", "train")]
    assert labels(tmp_path / "splits/test.csv") == labels(tmp_path)[:1]


def test_a_folders_only_table_is_used_whatever_its_name_and_two_are_a_question(tmp_path):
    lay_out(tmp_path, "videos/1.mp4", mine_csv="file,gloss\n1,a\n", signers_csv="name,age\nAnn,3\n")
    assert labels(tmp_path) == [("1.mp4", "a", None, None)]
    assert "several label tables" in refusal(lay_out(tmp_path, older_csv="file,gloss\n1,b\n"))


@pytest.mark.parametrize(
    ("files", "answer", "signers"),
    [
        (["Travel/go/1", "Actions/help/1"], "*/gloss", [None, None]),
        (["videos/go/1", "videos/help/1"], "*/gloss", [None, None]),
        (["s1/go/1", "s1/help/1", "s2/go/2"], "signer/gloss", ["s1", "s1", "s2"]),
        (["test/Travel/go/ann/1", "test/Actions/help/ann/1"], "split/*/gloss/signer", ["ann", "ann"]),
    ],
)
def test_folders_of_another_depth_are_a_question(files, answer, signers, tmp_path):
    assert "--folders" in refusal(lay_out(tmp_path, *files))
    found = read(tmp_path, folders=answer)
    assert found.glosses == ["go", "help"] and [clip.signer for clip in found.clips] == signers


@pytest.mark.parametrize("layout", ["{gloss}/ann/{n}", "train/{gloss}/ann/{n}", "{gloss}/train/ann/{n}"])
def test_signers_who_make_several_signs_need_no_question(layout, tmp_path):
    lay_out(tmp_path, *(layout.format(gloss=gloss, n=n) for n, gloss in enumerate(("go", "help"))))
    split = "train" if "train" in layout else None
    assert labels(tmp_path) == [("0", "go", "ann", split), ("1", "help", "ann", split)]


def test_a_folder_behind_a_link_is_read_and_a_link_back_up_is_not(tmp_path):
    lay_out(tmp_path, "clips/go/1.mp4", "elsewhere/2.mp4")
    (tmp_path / "clips/help").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "clips/go/up").symlink_to(tmp_path)
    assert [each[:2] for each in labels(tmp_path / "clips")] == [("1.mp4", "go"), ("2.mp4", "help")]


def test_the_rate_and_the_shape_serve_for_arrays_even_once_those_are_cached(tmp_path):
    np.save(file := io.BytesIO(), made_up.track().points[..., :2])
    (tmp_path / "clips/go").mkdir(parents=True)
    (tmp_path / "clips/go/a.npy").write_bytes(file.getvalue())
    settings = Settings()
    for options, interval_ms, width in (({"aspect": 1}, 1000 / 30, 1000), ({"fps": 10, "aspect": 2}, 100, 2000)):
        ((_, track),), _ = read_tracks(read(tmp_path / "clips", **options).clips, settings)
        assert (track.t_ms[1], track.width) == (pytest.approx(interval_ms), width)
