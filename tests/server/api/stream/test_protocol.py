"""The stream's state machine on a real server, under any order of good and bad messages."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests import made_up
from tests.servers import keypoints_message, picture_message
from tests.strategies import ANYTHING, put
from tests.videos import empty_room, jpeg

ROOM = jpeg(empty_room()[0][:48, :64])
GOOD = json.loads(keypoints_message(made_up.frame(0, (0, 0))))
ACTIONS = st.one_of(
    st.tuples(st.just("sign"), st.tuples(st.sampled_from(["wave", "tap", "rest", "hold"]), st.integers(100, 1400))),
    st.tuples(st.just("wait"), st.sampled_from([-5000, -50, 300, 700, 3.6e6])),
    st.tuples(st.just("picture"), st.sampled_from([ROOM, ROOM[:100], b""])),
    st.tuples(st.just("field"), st.tuples(st.sampled_from(sorted(GOOD)), ANYTHING)),
    st.tuples(st.just("raw"), st.binary(max_size=12) | st.text(max_size=12)),
    st.tuples(st.sampled_from(["flush", "keepalive"]), st.none()),
)


def messages(actions):
    now_ms = 0.0
    for kind, value in actions:
        now_ms += value if kind == "wait" else 100
        if kind == "sign":
            yield from map(keypoints_message, made_up.signing(value, fps=10, start_ms=now_ms))
            now_ms += value[1]
        elif kind == "picture":
            yield picture_message(now_ms, value)
        elif kind == "field":
            yield json.dumps(put(GOOD | {"t_ms": now_ms}, value[:1], value[1]))
        elif kind != "wait":
            yield value if kind == "raw" else json.dumps({"type": kind})


@settings(max_examples=60)
@given(st.lists(ACTIONS, min_size=3, max_size=12))
def test_each_message_gets_its_one_answer_and_captions_keep_their_order(server, actions):
    with server.stream("min_confidence=0") as stream:
        expected = 0
        for message in messages(actions):
            stream.socket.send(message)
            if message != '{"type": "keepalive"}':
                answer, expected = stream.until("ack", "error", "flushed"), expected + 1
                assert (answer["type"] == "flushed") == (message == '{"type": "flush"}')
        stream.socket.send('{"type": "close"}')
        assert stream.close_code() == 1000
    assert sum(len(stream.of(kind)) for kind in ("ack", "error", "flushed")) == expected + 1
    assert not any(error["fatal"] for error in stream.of("error")) and not any(a["dropped"] for a in stream.of("ack"))
    index, shown = 0, False
    for message in stream.messages:
        if message["type"] in ("partial", "final"):
            assert message["index"] == index and message["start_ms"] < message["end_ms"]
            assert message["gloss"] or (shown and message["type"] == "partial")
            index, shown = index + (message["type"] == "final"), message["type"] == "partial" and bool(message["gloss"])
        assert not (message["type"] == "flushed" and shown)
