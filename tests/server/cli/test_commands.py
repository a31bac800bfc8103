import json
import os

import pytest

from signserve.bench.load import most_held
from tests import made_up
from tests.servers import camera, keypoint_file, run


def test_one_clip_has_one_answer_everywhere(server, clip, tmp_path):
    from_cli = json.loads(run("predict", clip, "--vocabulary", "wlasl100", "--json").stdout)
    from_route = server.predict(clip).json()
    assert from_cli | {"timings_ms": None} == from_route | {"timings_ms": None, "file": str(clip)}
    with server.stream() as stream:
        assert stream.play(camera(clip)) == [from_cli["gloss"]]
    (tmp_path / "labels.csv").write_text(f"file,gloss\n{clip},{from_cli['gloss']}\n")
    scores = json.loads(run("evaluate", tmp_path, "--json").stdout)["wlasl100"]
    assert (scores["top1"], scores["mean_exit_layer"]) == (1, from_cli["exit_layer"])
    assert scores["calibration_error"] == pytest.approx(1 - from_cli["predictions"][0]["confidence"], abs=2e-4)


def test_extract_writes_what_the_route_answers(server, clip, tmp_path):
    no_model = os.environ | {"SIGNSERVE_MODEL": "absent"}
    assert run("extract", clip, "-o", tmp_path / "clip.json", env=no_model).returncode == 0
    assert (
        json.loads((tmp_path / "clip.json").read_text())
        == server.http.post("/keypoints", content=clip.read_bytes()).json()
    )


def test_a_bad_file_is_named_and_the_rest_go_on(clip, tmp_path):
    (tmp_path / "page.mp4").write_text("<html>")
    result = run("predict", tmp_path / "page.mp4", tmp_path / "absent.mp4", clip, "--vocabulary", "wlasl100")
    assert result.returncode == 1 and f"{clip}: family" in result.stdout
    assert "page.mp4: The file is a web page" in result.stderr and "absent.mp4: No such file" in result.stderr


@pytest.mark.slow
def test_teaching_reaches_a_running_server(server, tmp_path):
    (example := tmp_path / "wave.json").write_bytes(keypoint_file(made_up.track()))
    assert run("vocabulary", "choose", "cli", "book", "--copy", "wlasl100").returncode == 0
    assert json.loads(run("teach", "cli", "my name", example, "--json").stdout)["gloss"] == "my name"
    assert server.predict(example, vocabulary="cli").json()["gloss"] == "my name"
    for step in (["export", "cli", tmp_path / "cli.zip"], ["delete", "cli"], ["import", "cli2", tmp_path / "cli.zip"]):
        assert run("vocabulary", *step).returncode == 0
    shown = json.loads(run("vocabulary", "show", "cli2").stdout)
    assert (len(shown["glosses"]), len(shown["examples"])) == (100, 1)
    assert (
        server.http.delete("/vocabularies/cli2").is_success and server.http.get("/vocabularies/cli").status_code == 404
    )


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"SIGNSERVE_MODEL": "asl,absent"}, "absent is neither"), ({"SIGNSERVE_MAX_STREAMS": "0"}, "max_streams")],
)
@pytest.mark.slow
def test_a_failed_start_gives_one_line(variables, cause):
    result = run("serve", "--port", 0, env=os.environ | variables, timeout=60)
    assert result.returncode == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_port_in_use(server):
    assert "Choose another --port" in run("serve", "--port", server.url.rsplit(":", 1)[1], timeout=60).stderr


@pytest.mark.slow
def test_a_camera_is_captioned_in_the_terminal(clip, tmp_path):
    result = run("caption", "--camera", clip, "--vocabulary", "wlasl100", "-o", tmp_path / "out.vtt")
    assert (result.returncode, result.stdout) == (0, "family\n") and "family" in (tmp_path / "out.vtt").read_text()
    absent = run("caption", "--camera", 57)
    assert absent.returncode == 1 and "The camera 57 gives no picture" in absent.stderr
    assert run("caption").returncode == run("caption", clip, "--camera", 0).returncode == 2


def test_a_camera_warns_of_hotwords_that_are_not_used(clip):
    assert "`spelling` is off" in run("caption", "--camera", clip, "--hotwords", "ANNA").stderr


@pytest.mark.slow
def test_the_doctor_gives_the_provider_and_each_fault(tmp_path):
    well = json.loads(run("doctor", "--json", "--device", "cpu").stdout)
    assert all(check["ok"] for check in well.values())
    assert well["provider"]["detail"] == "CPUExecutionProvider: the CPU was asked for"
    (tmp_path / "vocabularies/mine").mkdir(parents=True)
    (tmp_path / "vocabularies/mine/vocabulary.json").write_text("{")
    ill = run("doctor", "--model", "absent", "--data-dir", tmp_path)
    faults = [line for line in ill.stdout.splitlines() if line.startswith("FAULT")]
    assert ill.returncode == 1 and "absent is neither" in faults[0] and "vocabulary.json is damaged" in faults[1]


@pytest.mark.parametrize("flags", [[], ["--keypoints"]], ids=["cameras", "keypoints"])
@pytest.mark.slow
def test_bench_reports_what_streams_get(server, clip, tmp_path, flags):
    # The bounds are so wide that nothing here depends on this machine's speed.
    bounds = ["--max-p95-ms", 60_000, "--min-fps", 0, "--plot", tmp_path / "plot.png"]
    before = server.metric("frames_total")
    result = run("bench", clip, "--url", server.url, "--streams", 2, "--seconds", 3, "--json", *bounds, *flags)
    (trial,) = json.loads(result.stdout)["trials"]
    assert trial["streams"] == 2 and 0 < trial["p50_ms"] <= trial["p95_ms"] <= trial["p99_ms"]
    answered = (server.metric("frames_total") - before) * (1 - trial["dropped_percent"] / 100)
    assert trial["fps"] == pytest.approx(answered / 6, abs=0.06)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("most", [0, 3, 12, 100])
def test_bench_finds_the_most_streams_held(most):
    assert 0.9 * most <= most_held(lambda count: count <= most) <= most
