"""No command destroys a file that it did not write, and none loses what it has captioned."""

import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from signserve.cli.app import app
from signserve.errors import SignserveError
from tests import made_up
from tests.servers import keypoint_file
from tests.videos import encode, pictures_of

THEIRS = b"someone's afternoon of work"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs one in a folder that has `wave.json` and the vocabulary `mine`, and gives its status and what it said."""

    def run(line):
        result = CliRunner().invoke(app, line.split())
        assert isinstance(result.exception, SignserveError | SystemExit | None), result.exception
        return result.exit_code, result.stderr + str(result.exception or "")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIGNSERVE_DATA_DIR", str(tmp_path / ".data"))
    (tmp_path / "wave.json").write_bytes(keypoint_file(made_up.track()))
    return run


def write_clips(folder, *names):
    """Each has a length of its own."""
    folder.mkdir()
    for number, name in enumerate(names):
        (folder / name).write_bytes(keypoint_file(made_up.track(length=1000 + 500 * number, fps=10)))


def lengths(folder):
    return {path.name: len(json.loads(path.read_bytes())["frames"]) for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("caption wave.json -o talk.eaf", "talk.eaf"),
        ("extract wave.json -o two.mp4", "two.mp4"),
        ("vocabulary export mine mine.zip", "mine.zip"),
    ],
)
def test_only_a_commands_own_output_is_replaced_without_force(command, tmp_path, line, name):
    command("vocabulary choose mine book")
    (out := tmp_path / name).write_bytes(THEIRS)
    status, said = command(line)
    assert (status, out.read_bytes()) == (1, THEIRS) and "--force" in said
    assert command(f"{line} --force")[0] == 0 and out.read_bytes() != THEIRS
    assert command(line)[0] == 0
    out.write_bytes(corrected := out.read_bytes() + b"\n")
    assert command(line)[0] == 1 and out.read_bytes() == corrected


def test_one_command_does_not_replace_anothers_output_or_its_own_input(command, tmp_path):
    assert command("extract wave.json -o kept.json")[0] == 0
    assert "--force" in command("caption wave.json -o kept.json")[1]
    (tmp_path / "link.json").hardlink_to(tmp_path / "wave.json")
    assert "the input itself" in command("extract wave.json -o link.json --force")[1]


def test_a_plot_is_refused_before_the_measuring(command, tmp_path):
    (tmp_path / "photo.png").write_bytes(THEIRS)
    assert "--force" in command("bench wave.json --plot photo.png")[1]


def test_a_folders_extraction_goes_round_a_file_that_is_not_its_own(command, tmp_path):
    write_clips(tmp_path / "in", "a.mp4", "b.mp4")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.json").write_bytes(THEIRS)
    status, said = command("extract in -o out")
    assert status == 1 and "a.json is there already" in said
    assert (tmp_path / "out/a.json").read_bytes() == THEIRS and (tmp_path / "out/b.json").exists()


def test_every_recording_gets_an_output_of_its_own(command, tmp_path):
    write_clips(tmp_path / "raw", "a.mp4", "a.json", "a.mp4.json", "b.mp4")
    (tmp_path / "wave.json").unlink()
    assert command("extract raw -o .")[0] == 0
    assert lengths(tmp_path) == {"a.mp4.json": 16, "a.json.json": 21, "a.mp4.json.json": 26, "b.json": 31}


def test_a_folder_is_extracted_into_itself_again_and_again(command, tmp_path):
    write_clips(tmp_path / "raw", "a.mp4", "theirs.json")
    for _ in range(2):
        status, said = command("extract raw -o raw --force")
        assert status == 1 and "would replace the input" in said
        assert lengths(tmp_path / "raw") == {"a.mp4": 16, "a.json": 16, "theirs.json": 21}
    assert "taken for earlier output" in said


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_cameras_captions_are_saved_as_they_come(clip, tmp_path, ending, status):
    (tmp_path / "long.mp4").write_bytes(encode(pictures_of(clip) * 8))
    line = f"-m signserve caption --camera {tmp_path}/long.mp4 --vocabulary wlasl100 -o {tmp_path}/out.vtt"
    with subprocess.Popen([sys.executable, *line.split()], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "family\n"
        process.send_signal(ending)
        assert process.wait(60) == status
    saved = (tmp_path / "out.vtt").read_text()
    assert saved.startswith("WEBVTT") and 1 <= saved.count("family") < 8
