import json
import socket
from dataclasses import replace

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from tests import made_up
from tests.servers import camera, eventually, keypoints_message, picture_message, serve
from tests.videos import empty_room, jpeg, pictures_of

ROOM = jpeg(empty_room()[0])


def close_code(stream):
    with pytest.raises(ConnectionClosed) as caught:
        stream.until("nothing")
    return caught.value.rcvd.code


def test_pictures_are_captioned(server, clip, other_clip):
    with server.stream() as stream:
        assert stream.first == {"type": "ready", "protocol": 1, "model": "asl", "fps": 15, "max_frame_bytes": 4 << 20}
        epoch = 1.8e12
        assert stream.play(camera(clip, epoch) + camera(clip, epoch + 6000) + camera(other_clip, epoch + 12000)) == [
            "family",
            "family",
            "walk",
        ]
        finals = stream.of("final")
        assert [final["index"] for final in finals] == [0, 1, 2] and stream.of("partial") and stream.of("pause")
        assert epoch + 6000 <= finals[1]["start_ms"] < finals[1]["end_ms"] < epoch + 12000
        assert finals[0]["alternatives"][0] == {"gloss": "family", "confidence": finals[0]["confidence"]}
        assert stream.of("ack")[-1]["dropped"] == 0
        stream.socket.send('{"type": "close"}')
        assert close_code(stream) == 1000


def test_echoed_keypoints_sent_back_give_the_same_caption(server, clip):
    with server.stream("vocabulary=wlasl100&keypoints=true") as first, server.stream() as second:
        first.play(camera(clip))
        height, width = pictures_of(clip, 1)[0].shape[:2]
        size = {"type": "keypoints", "width": width, "height": height}
        assert second.play(json.dumps({**size, "t_ms": a["t_ms"], **a["keypoints"]}) for a in first.of("ack")) == [
            "family"
        ]
        assert second.of("final")[0]["confidence"] == pytest.approx(first.of("final")[0]["confidence"], abs=0.005)


def test_close_finishes_the_sign_under_way(server):
    with server.stream("min_confidence=0&early_exit=off") as stream:
        for frame in made_up.signing(("wave", 800)):
            stream.ask(keypoints_message(frame))
        assert not stream.of("final")
        stream.socket.send('{"type": "close"}')
        assert close_code(stream) == 1000 and len(stream.of("final")) == 1


@pytest.mark.parametrize(("level", "hint"), [(120, "no_person"), (5, "too_dark")])
def test_an_empty_room_gets_one_hint_and_no_caption(server, level, hint):
    with server.stream() as stream:
        assert stream.play(picture_message(66 * n, np.full((240, 320, 3), level, np.uint8)) for n in range(45)) == []
        assert [message["code"] for message in stream.of("hint")] == [hint]


def test_a_hint_is_taken_back(server):
    frames = made_up.signing(("rest", 3000))
    close = [replace(f, points=(f.points - (0.5, 0.3, 0, 0)) * 3 + (0.5, 0.3, 0, 0)) for f in frames[:45]]
    with server.stream() as stream:
        stream.play(map(keypoints_message, close + frames[45:]))
        assert [message["code"] for message in stream.of("hint")] == ["too_close", "ok"]


def test_bad_frames_get_a_word_and_the_stream_goes_on(server):
    with server.stream() as stream:
        answers = [stream.ask(picture_message(t_ms, ROOM)) for t_ms in (-33, 0, 33, 33, 20, 66, float("nan"), 3.6e6)]
        assert [a.get("code") for a in answers] == [
            None,
            None,
            None,
            "stale_frame",
            "stale_frame",
            None,
            "bad_time",
            None,
        ]
        assert (answers[4]["t_ms"], answers[4]["fatal"]) == (20, False)
        bad = [picture_message(4e6, b"junk"), b"\x01", b"", "{", "[]", '{"type": "dance"}', '{"type": "keypoints"}']
        assert [stream.ask(each)["code"] for each in bad] == [
            "bad_frame",
            "bad_message",
            "stale_frame",
            *["bad_message"] * 3,
            "bad_keypoints",
        ]
        stream.socket.send('{"type": "keepalive"}')
        assert stream.ask(picture_message(5e6, ROOM))["type"] == "ack"


def test_one_frame_stamped_far_ahead_does_not_block_the_rest(server, clip):
    with server.stream() as stream:
        stream.ask(picture_message(1e12, ROOM))
        assert [stream.ask(picture_message(t, ROOM))["type"] for t in range(5)] == ["error"] * 4 + ["ack"]
        assert stream.play(camera(clip, 2000)) == ["family"]


def test_a_bare_picture_is_stamped_on_arrival(server):
    with server.stream() as stream:
        assert 0 <= stream.ask(ROOM)["t_ms"] < stream.ask(ROOM)["t_ms"]


def test_a_flood_drops_the_oldest_frames_and_counts_them(server, clip):
    pictures = [jpeg(picture) for picture in pictures_of(clip, 15)] * 10
    with server.stream() as stream:
        for n, picture in enumerate(pictures):
            stream.socket.send(picture_message(67 * n, picture))
        stream.play([])
        acks = stream.of("ack")
        assert acks[-1]["t_ms"] == 67 * (len(pictures) - 1)
        assert acks[-1]["dropped"] == len(pictures) - len(acks) > 0


@pytest.mark.parametrize(
    ("query", "options", "code"),
    [
        ("vocabulary=other", {}, "unknown_vocabulary"),
        ("top_k=x", {}, "bad_request"),
        ("", {"origin": "http://other.example"}, "forbidden_origin"),
    ],
)
def test_a_refused_stream_says_why(server, query, options, code):
    with server.stream(query, **options) as stream:
        assert (stream.first["code"], stream.first["fatal"], close_code(stream)) == (code, True, 1008)


def test_limits_on_streams():
    with serve("--max-streams", 1, "--max-frame-bytes", 5000, "--max-idle-seconds", 2) as server:
        with server.stream() as first, server.stream() as second:
            assert (second.first["code"], close_code(second)) == ("full", 1013)
            assert (first.ask(bytes(6000))["code"], close_code(first)) == ("too_large", 1009)
        eventually(lambda: server.metric("streams_active") == 0)
        with server.stream() as stream:
            assert stream.until("error")["code"] == "idle"


def test_cut_connections_leave_nothing_behind(server, clip):
    messages = camera(clip)
    for n in range(20):
        with server.stream() as stream:
            for message in messages[n : n + 3]:
                stream.socket.send(message)
            stream.socket.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: server.metric("streams_active") == server.metric("queue_depth") == 0)
    with server.stream() as stream:
        assert stream.play(messages) == ["family"] and stream.of("final")[0]["index"] == 0
