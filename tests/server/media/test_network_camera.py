import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler
from itertools import islice
from urllib.parse import urlsplit

import av
import numpy as np
import pytest

from signserve import client
from signserve.client import Client, SignserveError, camera
from signserve.media.image import write_jpeg
from signserve.media.network_camera import _shown
from tests.rtsp import FPS, rtsp_camera
from tests.servers import free_port, serve, web_server
from tests.videos import empty_room, encode, pictures_of


def coloured(colour, count=20):
    return [np.full((96, 128, 3), colour, np.uint8)] * count


def test_it_reconnects_and_times_go_on_rising(caplog):
    with rtsp_camera(coloured((200, 30, 30)), coloured((30, 30, 200)), login="me:p@ss") as url:
        frames = list(islice(camera(url.replace("//", "//me:p%40ss@")), 30))
    times, pictures = zip(*frames, strict=True)
    assert [picture[0, 0].argmax() for picture in (pictures[0], pictures[-1])] == [0, 2]
    assert min(np.diff(times)) > 0 and np.median(np.diff(times)) == pytest.approx(1000 / FPS)
    assert f"The camera rtsp://{urlsplit(url).netloc} was lost" in caplog.text and "p%40ss" not in caplog.text


@pytest.mark.slow
def test_the_command_captions_across_a_break_and_stops_while_the_camera_is_away(clip, other_clip, tmp_path):
    takes = [
        (pictures := pictures_of(each, FPS))[:1] * 20 + pictures + pictures[-1:] * 20 for each in (clip, other_clip)
    ]
    with rtsp_camera(*takes) as url:
        command = ["-m", "signserve", "caption", "--camera", url, "--vocabulary=wlasl100", "-o", tmp_path / "out.txt"]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                assert [b"Reconnecting" in process.stderr.readline() for _ in takes] == [True, True]
                process.send_signal(signal.SIGINT)
                assert (process.communicate(timeout=30)[0], process.returncode) == (b"family\nwalk\n", 0)
            finally:
                process.kill()
    assert (tmp_path / "out.txt").read_text().split() == ["family", "walk"]


@pytest.mark.slow
def test_a_clients_stream_outlasts_the_cameras_absence(monkeypatch):
    monkeypatch.setattr(client, "_KEEPALIVE_S", 0.2)
    stop = threading.Event()
    with serve("--max-idle-seconds", 2) as server, rtsp_camera(empty_room()) as url, Client(server.url) as signs:
        threading.Timer(4, stop.set).start()
        assert list(signs.messages(camera(url, stop=stop)))[-1].type == "flushed"


def test_an_mjpeg_camera_is_timed_by_arrival():
    picture = write_jpeg(coloured(90)[0])
    sent_ms = []

    class Mjpeg(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for _ in range(40):
                    sent_ms.append(1000 * time.perf_counter())
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
                    self.wfile.write(head.encode() + picture + b"\r\n")
                    time.sleep(1 / 8)

    with web_server(Mjpeg) as site:
        times = [t_ms for t_ms, _ in islice(camera(f"{site}/video"), 16)]
    assert np.median(np.diff(times)) == pytest.approx(np.median(np.diff(sent_ms)), rel=0.25)


def test_an_encrypted_hls_camera_plays_every_picture(tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(16)))
    (tmp_path / "key.txt").write_text(f"key\n{tmp_path / 'key'}\n")
    options = {"hls_key_info_file": str(tmp_path / "key.txt"), "hls_time": "1", "hls_flags": "omit_endlist"}
    with av.open(str(tmp_path / "live.m3u8"), "w", options=options) as output:
        stream = output.add_stream("libx264", 25, {"preset": "ultrafast", "g": "25"}, width=128, height=96)
        for shade in range(75):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(coloured(3 * shade)[0], "rgb24")))
        output.mux(stream.encode())
    assert "METHOD=AES-128" in (tmp_path / "live.m3u8").read_text()
    with web_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        times, pictures = zip(*islice(camera(f"{site}/live.m3u8"), 40), strict=True)
    assert np.diff(times) == pytest.approx(40)
    assert [picture.mean() for picture in pictures] == pytest.approx(range(0, 120, 3), abs=4)


def refusal(url):
    with pytest.raises(SignserveError) as caught:
        next(camera(url))
    assert caught.value.code == "no_camera" and caught.value.__context__ is None
    assert "secret" not in caught.value.message
    return caught.value.message


def test_a_camera_that_never_answers_is_refused_with_the_cause(tmp_path):
    assert "Connection refused" in refusal(f"rtsp://me:secret@127.0.0.1:{free_port()}/live?key=secret")
    with rtsp_camera(coloured(0), login="me:right") as url:
        assert "user name and password" in refusal(url.replace("//", "//me:secret@"))
    (tmp_path / "clip.mp4").write_bytes(encode(empty_room()))
    assert "An address begins with rtsp" in refusal((tmp_path / "clip.mp4").as_uri())
    with web_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        assert "is a recording" in refusal(f"{site}/clip.mp4")
        assert "404" in refusal(f"{site}/absent")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:secret@door.local:554/live", "rtsp://door.local:554"),
        ("rtsp://me:se@cret@[::1]:554", "rtsp://[::1]:554"),
        ("rtsp://door/user=me_password=secret_channel=1.sdp", "rtsp://door"),
        ("https://door?password=secret#secret", "https://door"),
        ("http://door/live?password=se@cret", "http://…"),
        ("rtsp://me:123/secret@door/live", "rtsp://…"),
        ("rtsp://me:se@cr?et@door/live", "rtsp://…"),
        ("rtsp://me:#secret@door/live", "rtsp://…"),
        ("rtsp://me:secret/live", "rtsp://…"),
        ("rtsp://door&password=secret", "rtsp://…"),
        ("me:secret://@door", "at that address"),
    ],
)
def test_only_the_scheme_and_a_certain_host_are_shown(url, shown):
    assert _shown(url) == shown


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://{host}/user=me_password=secret",
        "http://{host}/live?password=p@secret",
        "rtsp://{host}/secret@{host}/live",
        "rtsp://me:[secret]@{host}/live",
        "rtsp://me:secret℀@{host}/live",
        "me:secret@{host}/live",
        "me:secret://@{host}/live",
        "rtsp:/me:secret@{host}/live",
        "{host}/secret" + "x" * 300,
    ],
    ids=lambda source: source[:40],
)
def test_no_password_is_printed(source, capfd, caplog):
    refusal(source.format(host=f"127.0.0.1:{free_port()}"))
    assert "secret" not in "".join(capfd.readouterr()) + caplog.text
