"""A fault in the server's own code, planted in a real server."""

from contextlib import suppress

from websockets.exceptions import ConnectionClosed

from tests import made_up
from tests.servers import eventually, keypoint_file, keypoints_message, planted, serve

PLANTED = """
from signserve.recognition.scorer import Scorer
confidences = Scorer.confidences
Scorer.confidences = lambda self, *args: confidences(self, *args) if len(set(sum(self.words, ()))) != 300 else 1 / 0
"""


def test_a_failure_in_one_stream_or_request_touches_no_other(tmp_path):
    frames = list(map(keypoints_message, made_up.track().frames()))
    with serve(env=planted(tmp_path, PLANTED)) as server:
        with server.stream("vocabulary=wlasl300") as doomed, server.stream("min_confidence=0") as other:
            for frame in frames:
                with suppress(ConnectionClosed):
                    doomed.socket.send(frame)
                other.ask(frame)
            assert (doomed.close_code(), doomed.messages[-1]["code"]) == (1011, "internal")
            assert len(other.play([])) == 1
        failed = server.predict(keypoint_file(made_up.track()), vocabulary="wlasl300")
        assert (failed.status_code, failed.json()["error"]["code"]) == (500, "internal")
        assert server.predict(keypoint_file(made_up.track())).is_success
        eventually(lambda: sum("ZeroDivisionError" in entry.get("traceback", "") for entry in server.entries()) == 2)
        assert failed.headers["x-request-id"] in [e["request_id"] for e in server.entries() if "traceback" in e]
        server.log.write_text("")  # these two tracebacks were wanted
