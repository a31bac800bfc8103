import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from signserve.errors import SignserveError
from tests.videos import empty_room, encode, frames_of


def marked(count=6):
    """Landscape, and white in the top left corner alone."""
    picture = np.zeros((48, 96, 3), np.uint8)
    picture[:16, :16] = 255
    return [picture] * count


def refusal(content, **limits):
    with pytest.raises(SignserveError) as caught:
        frames_of(content, **limits)
    return caught.value


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_gives_the_upright_picture(turns):
    content = encode([np.rot90(picture, -turns) for picture in marked()])
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][turns]
    one = 1 << 16
    identity, at = struct.pack(">5i", one, 0, 0, 0, one), content.index(b"tkhd")
    tagged = content[:at] + content[at:].replace(
        identity, struct.pack(">5i", cos * one, -sin * one, 0, sin * one, cos * one), 1
    )
    frame = frames_of(tagged)[0]
    assert (frame.width, frame.height) == (96, 48)
    assert np.abs(frame.pixels.astype(int) - marked()[0]).mean() < 3


def test_pixels_are_made_square():
    content = encode(marked(), prepare=lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(2)))
    assert frames_of(content)[0].pixels.shape == (48, 192, 3)


def test_a_browsers_webm_is_timed_by_its_frames():
    times = [0, 30, 100, 110, 400, 433]
    content = encode(marked(), 1000, "webm", "libvpx", times, options={"live": "1"})
    assert [frame.t_ms for frame in frames_of(content)] == times
    assert refusal(content, max_seconds=0.2).code == "too_long"


@pytest.mark.parametrize(("source_fps", "kept"), [(10, 20), (15, 30), (25, 30), (30, 30), (60, 30)])
def test_a_fast_video_is_thinned_to_the_rate(source_fps, kept):
    assert len(frames_of(encode(marked(2 * source_fps), source_fps), 15)) == pytest.approx(kept, abs=1)


def test_a_large_picture_is_reduced_but_keeps_its_size():
    frame = frames_of(encode([np.zeros((2160, 3840, 3), np.uint8)] * 2))[0]
    assert (frame.width, frame.height, frame.pixels.shape) == (3840, 2160, (1080, 1920, 3))


def test_too_many_pixels_are_refused():
    assert refusal(encode(empty_room()), max_pixels=10_000).code == "too_large"


def sound_only():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as output:
        stream = output.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        output.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><p>Not found", "web page"),
        (encode(empty_room())[:300], "cut off"),
        (sound_only(), "sound only"),
        (b"\xff\xd8\xff\xe0" + bytes(100), "Send a video"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(content, cause):
    error = refusal(content)
    assert cause in error.message and 400 <= error.status < 500


def test_a_playlist_does_not_open_the_file_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "real.mp4").write_bytes(encode(empty_room()))
    monkeypatch.chdir(tmp_path)
    for playlist in (
        b"ffconcat version 1.0\nfile real.mp4\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.mp4\n",
    ):
        assert refusal(playlist).code == "unsupported_media"


def test_damage_gives_frames_or_a_refusal():
    rng, outcomes = np.random.default_rng(0), set()
    for original in (encode(marked()), encode(marked(), container="webm", codec="libvpx")):
        for _ in range(150):
            content = np.frombuffer(original, np.uint8).copy()
            content[rng.integers(len(content), size=4)] = rng.integers(256, size=4)
            try:
                outcomes.add(bool(frames_of(content.tobytes())))
            except SignserveError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_every_untouched_original_is_read(data):
    originals = sorted((data / "wlasl/originals").glob("*.mp4"))
    assert "32955.mp4" in [path.name for path in originals]  # its metadata is not UTF-8
    assert all(len(frames_of(path, 15)) > 10 for path in originals)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [("mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}), ("matroska", "libx264", {}), ("avi", "mpeg4", {})],
)
def test_a_file_that_is_cut_off_after_its_first_frames_is_refused(container, codec, options):
    noise = list(np.random.default_rng(0).integers(256, size=(20, 64, 64, 3), dtype=np.uint8))
    whole = encode(noise, container=container, codec=codec, options=options)
    assert len(frames_of(whole)) == len(frames_of(whole + b"a phone's own trailer")) == 20
    with pytest.raises(SignserveError, match="cut off"):
        frames_of(whole[: len(whole) * 3 // 4])
