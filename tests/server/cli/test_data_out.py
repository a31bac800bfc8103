"""Folders in; JSON lines, CSV, `.pose`, `.npz` and ELAN files out."""

import csv
import io
import json
import os
import shutil

import numpy as np
import pympi
import pytest
from pose_format import Pose
from pose_format.pose_visualizer import PoseVisualizer

import signserve
from signserve.keypoints.formats.npz_file import write_npz
from signserve.keypoints.track import Track
from signserve.library import SignserveError
from tests import made_up
from tests.servers import keypoint_file, read_keypoint_file, run


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for name in ("a.json", "deep/b.json"):
        (tmp_path / "in" / name).write_bytes(keypoint_file(made_up.track()))
    for name in ("bad.mp4", "a.eaf", ".DS_Store"):
        (tmp_path / "in" / name).write_text("<html>")
    return tmp_path / "in"


def test_a_folder_is_predicted_as_json_lines_or_a_table(folder, tmp_path):
    with signserve.load(data_dir=tmp_path) as signs:
        signs.teach("mine", "=1+1, é", folder / "a.json")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    lines, table = (
        run("predict", folder, "--vocabulary=mine", "--data-dir", tmp_path, flag, env=windows)
        for flag in ("--json", "--csv")
    )
    names = [str(folder / name) for name in ("a.json", "bad.mp4", "deep/b.json")]
    found = [(line["file"], line.get("gloss")) for line in map(json.loads, lines.stdout.splitlines())]
    assert found == list(zip(names, ["=1+1, é", None, "=1+1, é"], strict=True))
    rows = list(csv.DictReader(io.StringIO(table.stdout.removeprefix("\N{BYTE ORDER MARK}"))))
    assert [(row["file"], row["gloss"]) for row in rows] == list(zip(names, ["'=1+1, é", "", "'=1+1, é"], strict=True))
    assert "web page" in rows[1]["error"] and lines.returncode == table.returncode == 1


def test_a_folder_is_extracted_whatever_its_recordings_lengths(folder):
    (folder / "long.json").write_bytes(keypoint_file(Track.of(made_up.signing(("wave", 130_000), fps=5))))
    result = run("extract", folder, "-o", folder / "out", "--format=npz", "--json")
    written = {line["file"]: line.get("out") for line in map(json.loads, result.stdout.splitlines())}
    assert (
        written[str(folder / "deep/b.json")] == str(folder / "out/deep/b.npz") and not written[str(folder / "bad.mp4")]
    )
    with np.load(folder / "out/long.npz") as arrays:
        assert arrays["points"].shape == (650, 75, 4) and arrays["size"].tolist() == [600, 600]
    np.testing.assert_allclose(
        read_keypoint_file((folder / "out/a.npz").read_bytes()).points, made_up.track().points, atol=1e-5
    )


def test_a_pose_file_is_opened_and_drawn_by_pose_format_and_read_back(server, clip, tmp_path):
    assert run("extract", clip, "-o", tmp_path / "x.pose").returncode == 0
    pose = Pose.read((tmp_path / "x.pose").read_bytes())
    assert pose.body.data.shape[1:] == (1, 75, 3) and pose.body.fps == pytest.approx(15, abs=0.5)
    assert len(np.unique(list(PoseVisualizer(pose).draw())[15].reshape(-1, 3), axis=0)) > 3
    answers = [server.predict(each).json() for each in (clip, tmp_path / "x.pose")]
    assert answers[1]["gloss"] == "family" and answers[1]["start_ms"] == pytest.approx(answers[0]["start_ms"], abs=70)


def test_a_damaged_archive_is_refused():
    whole = write_npz(track := made_up.track())
    np.savez(other := io.BytesIO(), t_ms=track.t_ms, points=track.points[:, :33], size=[1, 1])
    np.savez_compressed(bomb := io.BytesIO(), t_ms=np.zeros(5_000_000), points=track.points, size=[1, 1])
    for content in (whole[:-40], whole[:500] + b"\1" + whole[501:], other.getvalue(), bomb.getvalue()):
        with pytest.raises(SignserveError, match="Save it again"):
            read_keypoint_file(content)


@pytest.mark.slow
def test_an_elan_file_links_its_video(server, clip, tmp_path):
    shutil.copy(clip, video := tmp_path / "día 1.mp4")
    assert run("caption", video, "--vocabulary=wlasl100", "-o", tmp_path / "notes/out.eaf").returncode == 0
    document = pympi.Eaf(str(tmp_path / "notes/out.eaf"))
    (link,) = document.get_linked_files()
    assert (link["MEDIA_URL"], link["MIME_TYPE"]) == (video.as_uri(), "video/mp4")
    assert (tmp_path / "notes" / link["RELATIVE_MEDIA_URL"]).samefile(video)
    query = {"vocabulary": "wlasl100", "media": video.name}
    (caption,) = server.http.post("/caption", params=query, content=clip.read_bytes()).json()["captions"]
    assert document.get_annotation_data_for_tier("gloss") == [
        (round(caption["start_ms"]), round(caption["end_ms"]), "family")
    ]
    assert (
        '"./día 1.mp4"'
        in server.http.post("/caption", params=query | {"format": "eaf"}, content=clip.read_bytes()).text
    )
