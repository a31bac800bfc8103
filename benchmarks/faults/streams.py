"""A patient client of a stream, for the benchmarks of faults."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from websockets.sync.client import ClientConnection

from signserve.bench.footage import load_footage

ANSWER_S = 30  # an answer that takes longer counts as a hang


def camera_messages(paths: list[Path], fps: float = 15) -> list[bytes | str]:
    footage = load_footage(paths, None)
    return [footage.message(n * 1000 / fps, n * 1000 / fps) for n in range(int(footage.t_ms[-1] * fps / 1000))]


def hear(socket: ClientConnection, *last: str) -> list[dict[str, Any]]:
    """Up to a message of one of the `last` types."""
    messages = [json.loads(socket.recv(ANSWER_S))]
    while messages[-1]["type"] not in last:
        messages.append(json.loads(socket.recv(ANSWER_S)))
    return messages


def captions(socket: ClientConnection, messages: Iterable[bytes | str]) -> list[str]:
    """Sends each message after the last one's answer, and gives the final glosses."""
    heard = []
    for message in messages:
        socket.send(message)
        heard += hear(socket, "ack", "error")
    socket.send('{"type": "flush"}')
    return [message["gloss"] for message in heard + hear(socket, "flushed") if message["type"] == "final"]
