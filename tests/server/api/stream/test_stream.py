import json
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from tests import made_up
from tests.servers import camera, eventually, keypoints_message, picture_message, read_keypoint_file, serve
from tests.videos import empty_room, frames_of, jpeg, pictures_of

ROOM = jpeg(empty_room()[0])


def test_pictures_are_captioned(server, clip, other_clip):
    with server.stream() as stream:
        assert stream.first == {
            "type": "ready",
            "protocol": 1,
            "model": "asl",
            "fps": 15,
            "max_frame_bytes": 4 << 20,
            "packed_keypoints": True,
            "max_batch_frames": 16,
        }
        epoch = 1.8e12
        assert stream.play(camera(clip, epoch) + camera(clip, epoch + 6000) + camera(other_clip, epoch + 12000)) == [
            "family",
            "family",
            "walk",
        ]
        finals = stream.of("final")
        assert [final["index"] for final in finals] == [0, 1, 2] and stream.of("partial") and stream.of("pause")
        assert epoch + 6000 <= finals[1]["start_ms"] < finals[1]["end_ms"] < epoch + 12000
        best = {"gloss": "family", "confidence": finals[0]["confidence"], "also": [], "spelled": False}
        assert finals[0]["alternatives"][0] == best
        assert stream.of("ack")[-1]["dropped"] == 0
        stream.socket.send('{"type": "close"}')
        assert stream.close_code() == 1000


def test_echoed_keypoints_sent_back_give_the_same_caption(server, clip):
    with server.stream("vocabulary=wlasl100&keypoints=true") as first, server.stream() as second:
        first.play(camera(clip))
        height, width = pictures_of(clip, 1)[0].shape[:2]
        size = {"type": "keypoints", "width": width, "height": height}
        assert second.play(json.dumps({**size, "t_ms": a["t_ms"], **a["keypoints"]}) for a in first.of("ack")) == [
            "family"
        ]
        assert second.of("final")[0]["confidence"] == pytest.approx(first.of("final")[0]["confidence"], abs=0.005)


def packed(frame, values=4, size=None):
    header = struct.pack("<BdII", 2, frame.t_ms, *(size or (frame.width, frame.height)))
    return header + frame.points[:, :values].astype("<f4").tobytes()


@pytest.mark.parametrize("values", [2, 3, 4])
def test_packed_keypoints_give_what_json_does(server, clip, values):
    frames = list(read_keypoint_file(server.http.post("/keypoints", content=clip.read_bytes()).content).frames())
    with server.stream() as text, server.stream() as binary:
        assert binary.play(packed(frame, values) for frame in frames) == ["family"]
        text.play(map(keypoints_message, frames))
        assert binary.of("final") == text.of("final")


@pytest.mark.parametrize(("values", "size"), [(2, 16), (3, 2), (4, 5)])
def test_batches_give_what_single_frames_do_with_one_ack_each(server, clip, values, size):
    frames = list(read_keypoint_file(server.http.post("/keypoints", content=clip.read_bytes()).content).frames())
    batches = [frames[n : n + size] for n in range(0, len(frames), size)]
    with server.stream() as single, server.stream() as batched:
        assert batched.play(b"".join(packed(frame, values) for frame in each) for each in batches) == ["family"]
        single.play(packed(frame, values) for frame in frames)
        assert [batched.of(kind) for kind in ("partial", "final")] == [single.of(kind) for kind in ("partial", "final")]
        assert [ack["t_ms"] for ack in batched.of("ack")] == [each[-1].t_ms for each in batches]


def test_a_bad_frame_in_a_batch_gets_its_own_error_and_the_rest_are_used(server):
    frames = [made_up.frame(66 * n, (0, 0)) for n in range(17)]
    used = server.metric('frames_total{outcome="used"}')
    with server.stream() as stream:
        error = stream.ask(packed(frames[0]) + packed(frames[1], size=(0, 480)) + packed(frames[2]))
        assert (error["code"], error["t_ms"], stream.until("ack")["t_ms"]) == ("bad_keypoints", 66, 132)
        assert stream.ask(packed(frames[3]) + packed(frames[3]))["code"] == "stale_frame"
        for message in (
            b"".join(map(packed, frames)),
            packed(frames[4]) + packed(frames[5], 3),
            packed(frames[4]) + bytes(1217),
        ):
            assert "up to 16 frames of one length" in stream.ask(message)["message"]
    assert server.metric('frames_total{outcome="used"}') == used + 3


def test_every_frame_of_a_flood_of_batches_is_answered_or_counted_as_dropped(server):
    frames = made_up.signing(("wave", 40_000), fps=30)[:1200]
    with server.stream() as stream:
        for n in range(0, len(frames), 8):
            stream.socket.send(b"".join(map(packed, frames[n : n + 8])))
        stream.play([])
        assert 8 * len(stream.of("ack")) + stream.of("ack")[-1]["dropped"] == len(frames)


def test_the_parts_of_recognition_are_timed_and_add_up_to_no_more_than_it(server):
    def totals():
        parts = ("recognize", "tag", "signs", "spell", "search")
        return np.array([server.metric(f'stage_duration_seconds_sum{{stage="{part}"}}') for part in parts])

    before = totals()
    for options in ("spelling=auto", "spelling=only"):
        with server.stream(options) as stream:
            stream.play(map(packed, made_up.signing(("wave", 1000))))
    whole, *parts = totals() - before
    assert all(part > 0 for part in parts) and 0.5 * whole < sum(parts) <= whole


def test_live_keypoint_streams_in_a_crowd_get_what_each_gets_alone(server, clip, other_clip):
    tracks = [
        read_keypoint_file(server.http.post("/keypoints", content=path.read_bytes()).content).frames()
        for path in (clip, other_clip)
    ]

    def finals(frames, live=True):
        def paced():
            start = time.monotonic()
            for frame in frames:
                time.sleep(max(start + live * frame.t_ms / 1000 - time.monotonic(), 0))
                yield packed(frame)

        with server.stream() as stream:
            stream.play(paced())
        return [(final["gloss"], final["start_ms"], final["end_ms"]) for final in stream.of("final")]

    alone = [finals(frames, live=False) for frames in tracks]
    assert [[gloss for gloss, *_ in each] for each in alone] == [["family"], ["walk"]]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(finals, tracks * 3)) == alone * 3


def test_bad_packed_keypoints_get_a_word_and_the_stream_goes_on(server):
    frame = made_up.frame(0, (0, 0))
    bad = {
        "1,216 bytes": packed(frame)[:-1],
        "little-endian": b"\x02",
        '"width"': packed(frame, size=(0, 480)),
        "pixels": packed(replace(frame, points=frame.points * 480)),
        "finite": packed(replace(frame, t_ms=float("nan"))),
    }
    with server.stream() as stream:
        for cause, message in bad.items():
            assert cause in stream.ask(message)["message"]
        for t_ms, value in enumerate((np.inf, np.nan, 0)):
            assert stream.ask(packed(replace(frame, t_ms=t_ms, points=np.full((75, 4), value))))["type"] == "ack"


def test_close_finishes_the_sign_under_way(server):
    with server.stream("min_confidence=0&early_exit=off") as stream:
        for frame in made_up.signing(("wave", 800)):
            stream.ask(keypoints_message(frame))
        assert not stream.of("final")
        stream.socket.send('{"type": "close"}')
        assert stream.close_code() == 1000 and len(stream.of("final")) == 1
        assert {partial["exit_layer"] for partial in stream.of("partial")} == {4}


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
        assert (stream.first["code"], stream.first["fatal"], stream.close_code()) == (code, True, 1008)


def test_limits_on_streams():
    with serve("--max-streams", 1, "--max-frame-bytes", 5000, "--max-idle-seconds", 2) as server:
        with server.stream() as first, server.stream() as second:
            assert (second.first["code"], second.close_code()) == ("full", 1013)
            assert (first.ask(bytes(6000))["code"], first.close_code()) == ("too_large", 1009)
        eventually(lambda: server.metric("streams_active") == 0)
        with server.stream() as stream:
            assert stream.until("error")["code"] == "idle"


@pytest.mark.slow
def test_cut_connections_leave_nothing_behind(server, clip):
    messages, memory = camera(clip), []
    for n in range(500):
        with server.stream() as stream:
            stream.socket.send(messages[n % len(messages)])
            if n % 10 == 0:
                stream.until("ack")
            if n % 2:  # the start of a frame of 60,000 bytes
                stream.socket.socket.sendall(b"\x82\xfe\xea\x60" + bytes(30_000))
                stream.socket.socket.shutdown(socket.SHUT_RDWR)
        if n % 250 == 249:
            eventually(lambda: server.metric("streams_active") == server.metric("queue_depth") == 0)
            memory.append(server.memory_mb())
    assert memory[1] < memory[0] + 10
    with server.stream() as stream:
        assert stream.play(messages) == ["family"] and stream.of("final")[0]["index"] == 0


def test_a_client_that_floods_and_never_reads_harms_no_other(server, clip):
    messages, before = camera(clip), server.memory_mb()
    with server.stream(max_queue=1) as deaf, server.stream() as other, ThreadPoolExecutor() as pool:
        flood = (picture_message(67 * n, messages[n % len(messages)][9:]) for n in range(4000))
        flooding = pool.submit(lambda: [deaf.socket.send(message) for message in flood])
        assert other.play(messages) == ["family"] and other.of("ack")[-1]["dropped"] == 0
        flooding.result()
        assert server.metric("queue_depth") <= 3 and server.memory_mb() < before + 50
        deaf.socket.socket.shutdown(socket.SHUT_RDWR)


def test_the_resolution_may_change_in_mid_sign(server, clip):
    frames = frames_of(clip, 15)
    pictures = [frame.pixels.repeat(2, 0).repeat(2, 1) if frame.t_ms > 1200 else frame.pixels for frame in frames]
    with server.stream() as stream:
        assert stream.play(map(picture_message, [frame.t_ms for frame in frames], pictures)) == ["family"]


def test_a_stream_with_gaps_gives_the_same_caption(server, clip):
    messages = camera(clip)
    with server.stream() as whole, server.stream() as gappy:
        assert whole.play(messages) == gappy.play(m for n, m in enumerate(messages) if n % 7 != 3) == ["family"]
        assert gappy.of("final")[0]["start_ms"] == pytest.approx(whole.of("final")[0]["start_ms"], abs=200)


@pytest.mark.slow
def test_a_saturated_server_lowers_every_rate_alike_and_then_recovers(clip):
    pictures = [message[9:] for message in camera(clip)]
    with serve("--threads", 1) as server, ExitStack() as stack:
        patient, *crowd = [stack.enter_context(server.stream()) for _ in range(41)]
        start, n = time.monotonic(), 0
        while server.metric("rate_share") > 0.6 or n < 30:
            assert n < 600
            time.sleep(max(start + n / 15 - time.monotonic(), 0))
            for place, stream in enumerate(crowd):
                stream.socket.send(picture_message(n * 1000 / 15, pictures[(n + place) % len(pictures)]))
            n += 1
        for stream in crowd:
            stream.play([])
            assert stream.of("rate")[-1]["fps"] < 10 and len(stream.of("ack")) + stream.of("ack")[-1]["dropped"] == n
        assert patient.play(camera(clip)) == ["family"]
        eventually(lambda: server.metric("rate_share") == 1)
        crowd[0].ask(picture_message(1e6, ROOM))
        assert crowd[0].until("rate")["fps"] == 15


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_sigterm_gives_the_last_captions_and_1012(workers):
    with serve("--workers", workers) as server, server.stream("min_confidence=0&early_exit=off") as stream:
        for frame in made_up.signing(("wave", 800)):
            stream.ask(keypoints_message(frame))
        server.process.terminate()
        assert stream.close_code() == 1012 and len(stream.of("final")) == 1
        assert (stream.messages[-1]["code"], stream.messages[-1]["fatal"]) == ("restarting", True)
        server.process.wait(30)
