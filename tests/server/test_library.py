"""The library, and that it and the client do the same."""

import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import signserve
from signserve.client import Client
from signserve.library import SignserveError
from tests import made_up
from tests.servers import keypoint_file, read_keypoint_file
from tests.videos import frames_of, jpeg, pictures_of

README = Path(__file__).parents[2] / "README.md"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    with signserve.load(device="cpu", data_dir=tmp_path_factory.mktemp("library")) as loaded:
        yield loaded


@pytest.fixture(params=["library", "client"])
def signs(request):
    if request.param == "library":
        yield request.getfixturevalue("library")
    else:
        with Client(request.getfixturevalue("server").url) as client:
            yield client


def frames(document, start_ms=0):
    size = {"width": document["width"], "height": document["height"]}
    return [(start_ms + frame["t_ms"], frame | size) for frame in document["frames"]]


def test_the_readmes_program_runs_without_torch(tmp_path):
    ((code, promised),) = re.findall(r"```python\n(.*?)```\s+It prints `(.*?)`", README.read_text(), re.DOTALL)
    check = "import sys; assert not {'torch', 'fastapi'} & set(sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", f"{code}\n{check}"], cwd=tmp_path, text=True, timeout=120)
    assert printed.strip() == promised


def test_both_give_the_same_answers(library, server, clip):
    def answers(signs):
        calls = signs.predict(clip, topk=1), signs.verify(clip, "walk"), signs.caption(clip, glosses="family")
        documents = signs.keypoints(clip, region=(0, 0, 1, 1)), signs.demonstration("book")
        messages = signs.messages(frames(documents[1]), vocabulary="everyday", vocabluary="x")
        left_out = {"timings_ms", "confidence", "alternatives"}
        return [each.model_dump(exclude=left_out) for each in (*calls, *messages)], documents

    with Client(server.url) as client:
        assert answers(library) == answers(client)


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.slow
def test_a_clip_is_a_path_bytes_a_file_a_document_or_an_array(signs, clip):
    pictures = pictures_of(clip, 15)
    document = signs.keypoints(clip)
    track = read_keypoint_file(document)
    with clip.open("rb") as file:
        clips = [
            clip,
            clip.read_bytes(),
            file,
            Pipe(clip.read_bytes()),
            document,
            pictures,
            np.array(pictures),
            track.points,
        ]
        answers = [
            signs.predict(each, vocabulary="everyday", fps=15, aspect=track.width / track.height) for each in clips
        ]
        assert not file.closed
    assert {answer.gloss for answer in answers} == {"family"}
    assert np.ptp([answer.end_ms for answer in answers]) < 150


def test_frames_are_arrays_pictures_or_keypoints(signs, clip):
    video = frames_of(clip)
    listed = frames(signs.keypoints(clip))
    as_arrays = [(t_ms, frame | {"pose": np.array(frame["pose"], np.float32)}) for t_ms, frame in listed]
    for source in (((f.t_ms, f.pixels) for f in video), ((f.t_ms, jpeg(f.pixels)) for f in video), listed, as_arrays):
        captions = list(signs.stream(source, vocabulary="wlasl100", partials=True))
        assert captions[0].type == "partial" and [c.gloss for c in captions if c.type == "final"] == ["family"]


def test_a_stream_warns_of_an_unknown_option(signs):
    with pytest.warns(UserWarning, match="Did you mean `vocabulary`"):
        assert list(signs.stream([], vocabluary="everyday")) == []


@pytest.mark.parametrize(("step", "unit"), [(1 / 15, "seconds"), (1, "frame numbers")])
def test_a_stream_warns_of_times_in_another_unit(signs, step, unit):
    mistimed = [(n * step, frame) for n, (_, frame) in enumerate(frames(signs.demonstration("mother")))]
    with pytest.warns(UserWarning, match=f"seem to be in {unit}"):
        list(signs.stream(mistimed))


def test_a_camera_that_fails_loses_no_sign(signs):
    def failing():
        yield from [each for each in frames(signs.demonstration("mother")) if each[1]["right_hand"]][:-4]
        raise SignserveError("no_camera", "It was unplugged.")

    stream = signs.stream(failing(), vocabulary="everyday", early_exit="off")
    assert next(stream).gloss == "mother"
    with pytest.raises(SignserveError, match="unplugged"):
        next(stream)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda signs: signs.predict(b"<html>"), "unsupported_media"),
        (lambda signs: signs.predict(b"x", top_k=0), "bad_request"),
        (lambda signs: signs.predict(np.zeros((9, 40, 40), np.uint8)), "unsupported_layout"),
        (lambda signs: signs.predict(np.zeros((9, 40, 40, 3))), "unsupported_layout"),
        (lambda signs: signs.predict([]), "unsupported_layout"),
        (lambda signs: signs.caption(b"x", vocabulary="absent"), "unknown_vocabulary"),
        (lambda signs: signs.demonstration("two"), "no_demonstration"),
        (lambda signs: signs.teach("everyday", "x", b"x"), "read_only"),
        (lambda signs: list(signs.stream([(0, np.zeros((4, 4)))])), "bad_frame"),
        (lambda signs: list(signs.stream([(float("nan"), np.zeros((4, 4, 3), np.uint8))])), "bad_time"),
    ],
)
def test_failures_have_the_routes_codes(signs, call, code):
    with pytest.raises(SignserveError) as caught:
        call(signs)
    assert caught.value.code == code


def test_teaching_creates_a_vocabulary_only_for_a_good_example(tmp_path):
    with signserve.load(data_dir=tmp_path) as signs:
        with pytest.raises(SignserveError, match="No hands"):
            signs.teach("mine", "Robin", keypoint_file(made_up.track("rest")))
        assert not list(tmp_path.glob("vocabularies/*/*"))
        signs.teach("mine", "Robin", keypoint_file(made_up.track()))
        assert [each.gloss for each in signs.set_vocabulary("mine", ["book"]).examples] == ["Robin"]
    with signserve.load("asl", "cpu", str(tmp_path)) as later:
        assert later.predict(keypoint_file(made_up.track(fps=20)), vocabulary="mine").gloss == "Robin"


def test_embeddings_are_near_for_one_sign_from_any_thread(library, clip):
    clips = [clip, library.demonstration("family"), library.demonstration("book")]
    with ThreadPoolExecutor(3) as pool:
        real, same, other = pool.map(library.embed, clips)
    assert (real.shape, real.dtype) == ((256,), np.float32) and real @ real == pytest.approx(1)
    assert real @ same > 0.5 > real @ other and (real == library.embed(clip)).all()


def test_a_program_that_uses_it_type_checks(tmp_path):
    (tmp_path / "use.py").write_text(
        "import signserve\n"
        "from signserve.client import Client\n"
        "from signserve.library import Interface\n"
        "both: list[Interface] = [signserve.load(device='cpu'), Client()]\n"
        "match: bool = both[0].verify('clip.mp4', 'book', vocabulary='everyday').match\n"
        "signserve.load().predict(b'', spelling='on')  # type: ignore[arg-type]\n"
    )
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    result = subprocess.run(command, cwd=README.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


FORKING = """
import multiprocessing, sys, signserve

signs = signserve.load(device="cpu", data_dir=sys.argv[1])
signs.teach("mine", "Robin", sys.argv[2])

def work(gloss):
    signs.teach(gloss, gloss, sys.argv[2])
    return [signs.predict(sys.argv[2], vocabulary=name).gloss for name in ("mine", gloss)]

print(work("parent"))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(work, ["one", "two"]).get(60))
"""


@pytest.mark.slow
def test_a_forked_child_uses_taught_vocabularies(clip, tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", FORKING, tmp_path, clip], text=True, timeout=120)
    assert printed.splitlines() == ["['Robin', 'parent']", "[['Robin', 'one'], ['Robin', 'two']]"]


def test_one_call_corrects_a_caption_even_a_streams_last(signs, clip):
    document = signs.keypoints(clip)
    signs.set_vocabulary("corrected", extends=["wlasl100"])
    cut_short = [each for each in frames(document, 10_000) if each[1]["right_hand"]][:-1]
    stream = signs.stream(frames(document) + cut_short, vocabulary="corrected", early_exit="off")
    first = next(stream)
    with pytest.raises(SignserveError, match="last minute"):
        stream.correct((90_000, 91_000), "Kin")
    assert (first.gloss, stream.correct(first, "Kin").gloss) == ("family", "Kin")
    last = next(stream)
    assert last.gloss == stream.correct(last, "kin").gloss == "Kin" and not list(stream)
    with pytest.raises(SignserveError, match="not open"):
        stream.correct(last, "Kin")
