"""Someone who signs at the page: its camera's pictures are swapped for keypoints on their way to a real server."""

import re
from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import numpy as np
from playwright.sync_api import expect

from signserve.keypoints.track import PARTS
from tests import made_up
from tests.browsers import browse
from tests.servers import eventually, keypoints_message, read_keypoint_file

ANY_CAMERA = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")  # 640 by 480


class Signer:
    """While `is_cut_off`, nothing reaches the server, and an open connection stays open."""

    def __init__(self, server):
        self.server, self.page, self.is_cut_off = server, None, False
        self._frames, self._rest = deque(), made_up.frame(0)
        self._times = count(1e9, 1000 / 15)  # even, however busy the machine, and later than the page's own

    def attach(self, page):
        self.page = page
        page.route_web_socket(re.compile("/stream"), self._relay)

    def _relay(self, socket):
        if self.is_cut_off:
            return socket.close()
        server = socket.connect_to_server()
        socket.on_message(lambda message: self.is_cut_off or server.send(self._swapped(message)))

    def _swapped(self, message):
        if isinstance(message, str) or message[0] != 1:
            return message
        frame = self._frames.popleft() if self._frames else self._rest
        points = frame.points.copy()
        points[:, 0] = 0.5 + (points[:, 0] - 0.5) * frame.width / frame.height * 3 / 4
        return keypoints_message(replace(frame, t_ms=next(self._times), points=points, width=640, height=480))

    def shown(self, gloss):
        return read_keypoint_file(self.server.http.get("/demonstration", params={"gloss": gloss}).json())

    def sign(self, *signs, wait=True):
        """Each is a track, or a gloss to make as its demonstration does."""
        for track in (self.shown(each) if isinstance(each, str) else each for each in signs):
            frames = list(track.frames())
            times = np.arange(track.t_ms[0], track.t_ms[-1], 1000 / 15)
            self._rest = replace(frames[0], points=frames[0].points.copy())
            self._rest.points[PARTS["left_hand"].start :] = np.nan
            self._frames += [self._rest] * 3 + [frames[np.abs(track.t_ms - t_ms).argmin()] for t_ms in times]
        if wait:
            eventually(lambda: self.page.title() and not self._frames)

    def start(self, button="Start the camera"):
        self.page.get_by_role("button", name=button).click()
        expect(self.page.locator("#status")).to_have_text("Live")


@contextmanager
def signing_at(server, address="/", **options):
    signer = Signer(server)
    with browse(server.url + address, *ANY_CAMERA, prepare=signer.attach, **options) as page:
        expect(page.locator("#shown-note")).to_contain_text("as in a mirror")
        yield page, signer
