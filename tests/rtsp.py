"""A network camera on loopback: H.264 in RTP, inside RTSP's own connection."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress

from tests.videos import encode

FPS = 15
_DESCRIPTION = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)
_SLICES = (1, 5)
_PIECE = 1400


def _packets(pictures):
    """Each packet, with the number of its picture."""
    one_slice = encode(pictures, FPS, "h264", prepare=lambda stream: setattr(stream, "thread_count", 1))
    number = 0
    for unit in filter(None, re.split(b"\0\0\0?\1", one_slice)):
        kind = unit[0] & 31
        starts = range(1, len(unit), _PIECE)
        for start in starts:
            is_last = start == starts[-1]
            header = bytes([unit[0] & 0xE0 | 28, (start == 1) << 7 | is_last << 6 | kind])
            yield number, is_last and kind in _SLICES, unit if len(starts) == 1 else header + unit[start:][:_PIECE]
        number += kind in _SLICES


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while (request := self._read()) and self._answer(request):
                if request.startswith("PLAY"):
                    return self._play(self.server.takes.pop(0))

    def _read(self):
        return b"".join(iter(lambda: self.rfile.readline().replace(b"\r\n", b"\n").lstrip(b"\n"), b"")).decode()

    def _answer(self, request):
        login = self.server.login
        body = _DESCRIPTION if request.startswith("DESCRIBE") else ""
        status, headers = "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
        if login and base64.b64encode(login.encode()).decode() not in request:
            status, headers, body = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"', ""
        if not self.server.takes:
            return False
        sequence = re.search(r"CSeq: \d+", request)[0]
        self.wfile.write(
            f"RTSP/1.0 {status}\r\n{sequence}\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        return True

    def _play(self, packets):
        start = time.monotonic()
        for sequence, (number, ends_picture, payload) in enumerate(packets):
            time.sleep(max(start + number / FPS - time.monotonic(), 0))
            packet = struct.pack(">BBHII", 0x80, ends_picture << 7 | 96, sequence, number * 90_000 // FPS, 1) + payload
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)


@contextmanager
def rtsp_camera(*takes, login=None):
    """Each connection gets the next take's pictures live, and is then cut. After the last, none is answered."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.takes = [list(_packets(pictures)) for pictures in takes]
        server.login = login
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"rtsp://127.0.0.1:{server.server_address[1]}/live"
        finally:
            server.shutdown()
