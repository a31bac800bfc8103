"""Videos that a player shows otherwise than their first track's frames, in their stored order."""

import io
import struct
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from benchmarks.faults.hostile_files import crowded_frames, many_tracks
from signserve.errors import SignserveError
from signserve.media.video import decode_video
from tests.videos import encode, frames_of

LEVELS = list(range(10, 250, 12))
RAMP = [np.full((48, 64, 3), level, np.uint8) for level in LEVELS]


def levels(frames):
    return pytest.approx([frame.pixels.mean() for frame in frames], abs=5.5)


def muxed(container, *tracks):
    """Each track is (pictures, the first one's number at 25 a second), or seconds of silence."""
    with av.open(file := io.BytesIO(), "w", format=container) as output:
        streams = [
            output.add_stream("libx264", rate=25) if isinstance(track, tuple) else output.add_stream("aac", rate=8000)
            for track in tracks
        ]
        for stream, track in zip(streams, tracks, strict=True):
            if isinstance(track, tuple):
                stream.height, stream.width = track[0][0].shape[:2]
        for stream, track in zip(streams, tracks, strict=True):
            if isinstance(track, tuple):
                for number, picture in enumerate(track[0], track[1]):
                    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                    frame.pts, frame.time_base = number, Fraction(1, 25)
                    output.mux(stream.encode(frame))
            else:
                sound = av.AudioFrame.from_ndarray(np.zeros((2, 8000 * track), np.float32), "fltp", "stereo")
                sound.sample_rate, sound.pts = 8000, 0
                output.mux(stream.encode(sound))
            output.mux(stream.encode())
    return file.getvalue()


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda p: p.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda p: np.rot90(p, 2).swapaxes(0, 1)),
    ],
)
def test_a_display_matrix_that_mirrors(matrix, shown):
    picture = np.zeros((48, 96, 3), np.uint8)
    picture[:16, :32] = 255
    content = bytearray(encode([picture] * 3))
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    assert np.abs(frames_of(bytes(content))[0].pixels.astype(int) - shown(picture)).mean() < 3


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mpegts", "libx264", {}),
        ("mpeg", "mpeg2video", {}),
        ("mp4", "libx264", {}),
        ("mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
        ("webm", "libvpx", {}),
        ("webm", "libvpx", {"live": "1"}),
        ("avi", "mpeg4", {}),
    ],
)
def test_two_recordings_joined_byte_by_byte_are_both_read(container, codec, options):
    frames = frames_of(b"".join(encode(part, 25, container, codec, options=options) for part in (RAMP[:10], RAMP[10:])))
    assert levels(frames) == LEVELS
    assert [frame.t_ms for frame in frames] == pytest.approx(list(range(0, 800, 40)), abs=41)


def test_a_real_recorders_two_takes_give_both_captions(server, data):
    content = (data / "awkward/two_takes_webm/13697-cow-then-book.webm").read_bytes()
    answer = server.http.post("/caption?vocabulary=wlasl100", content=content).json()
    assert [caption["gloss"] for caption in answer["captions"]] == ["cow", "book"]


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_a_picture_that_starts_after_its_sound_is_timed_from_the_sound(container):
    frames = frames_of(muxed(container, 4, (RAMP, 75)), max_seconds=2)
    assert frames[0].t_ms == pytest.approx(3000, abs=130) and len(frames) == len(RAMP)


@pytest.mark.parametrize("container", ["avi", "asf"])
def test_b_frames_in_a_container_that_has_no_times_for_them(container):
    def with_b_frames(stream):
        stream.options = {"x264-params": "bframes=3:b-adapt=0:scenecut=0:keyint=99"}

    frames = frames_of(encode(RAMP, 25, container, prepare=with_b_frames))
    assert levels(frames) == LEVELS and set(np.diff([frame.t_ms for frame in frames])) == {40}


@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize("thumbnails", [[np.zeros((96, 128, 3), np.uint8)], [np.zeros((16, 16, 3), np.uint8)] * 20])
def test_a_thumbnail_as_the_first_track_is_passed_over(container, thumbnails):
    assert levels(frames_of(muxed(container, (thumbnails, 0), (RAMP, 0)))) == LEVELS


def test_an_interlaced_picture_has_no_comb():
    combed = np.zeros((64, 64, 3), np.uint8)
    combed[::2] = 200

    def interlaced(stream):
        stream.options = {"x264-params": "tff=1", "crf": "10"}

    assert frames_of(encode([combed] * 3, prepare=interlaced))[0].pixels.min() > 180


@pytest.mark.parametrize(
    "matrix", [8, 10, 11, 12, 13, 14], ids=["YCgCo", "2020-CL", "2085", "derived", "derived-CL", "ICtCp"]
)
def test_rare_colour_matrices_are_read(matrix):
    red, green, blue = skin = (200, 140, 110)
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    ycgco = (red / 4 + green / 2 + blue / 4, 128 + green / 2 - red / 4 - blue / 4, 128 + (red - blue) / 2)
    values = ycgco if matrix == 8 else (luma, 128 + (blue - luma) / 1.8814, 128 + (red - luma) / 1.4746)
    with av.open(file := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=25, width=32, height=32, pix_fmt="yuv444p")
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 2
        for number in range(3):
            frame = av.VideoFrame.from_ndarray(np.tile(np.uint8(values)[:, None, None], (1, 32, 32)), "yuv444p")
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    assert frames_of(file.getvalue())[0].pixels[9, 9].tolist() == pytest.approx(skin, abs=4)


def saved(kind, count=1):
    first, *rest = (Image.fromarray(picture) for picture in RAMP[:count])
    first.save(file := io.BytesIO(), kind, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


def zip_of_frames():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("001.jpg", saved("JPEG"))
    return file.getvalue()


def later_chunk(container, codec, options, mark, before):
    content = encode(RAMP, 25, container, codec, options=options)
    return content[content.index(mark) - before :]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (saved("AVIF"), "still picture"),
        (saved("AVIF").replace(b"ftypavif", b"ftypheic"), "still picture"),
        (saved("GIF"), "still picture"),
        (encode(RAMP[:1]), "still picture"),
        (saved("WEBP", 5), "Send a video"),
        (saved("PNG", 5), "Send a video"),
        (zip_of_frames(), "Send a video"),
        (b"data:video/webm;base64,GkXfo59C", "Send a video"),
        (later_chunk("webm", "libvpx", {"live": "1"}, b"\x1f\x43\xb6\x75", 9), "later chunk"),
        (later_chunk("mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}, b"moof", 4), "later chunk"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_video_is_refused_with_its_name_or_what_to_send(content, name):
    with pytest.raises(SignserveError, match=name) as caught:
        frames_of(content)
    assert caught.value.status == 415


def test_a_data_url_as_a_frame_is_named(server):
    url = "data:image/jpeg;base64," + "A" * 90_000
    with server.stream() as stream:
        assert all("toBlob" in stream.ask(sent)["message"] for sent in (url, url.encode(), f'{{"image": "{url}"}}'))


def steps_until_refused(content, max_seconds):
    steps = []
    with pytest.raises(SignserveError) as caught:
        steps.extend(decode_video(io.BytesIO(content), 15, max_seconds, 1 << 24))
    return steps, caught.value


def test_a_video_whose_header_says_that_it_is_too_long_is_refused_undecoded():
    steps, error = steps_until_refused(encode(RAMP), 0.5)
    assert error.code == "too_long" and not any(steps)


def test_frames_that_no_camera_could_film_are_refused_early():
    steps, error = steps_until_refused(crowded_frames(2000, 64), 120)
    assert "no camera films" in error.message and 50 < len(steps) < 200


def test_of_many_large_tracks_only_one_is_decoded(server):
    before_mb = server.memory_mb()
    assert server.predict(many_tracks(100, 2048)).json()["reason"] == "no_person"
    assert server.memory_mb() - before_mb < 150
