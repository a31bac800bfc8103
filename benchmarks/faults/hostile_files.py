"""Small files that ask for much work or memory, for `benchmarks.faults.limits` and the tests."""

import io
import json
import zipfile
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np


def _grey(stream: av.VideoStream, side: int) -> av.VideoFrame:
    stream.width = stream.height = side
    return av.VideoFrame.from_ndarray(np.full((side * 3 // 2, side), 128, np.uint8), "yuv420p")


def many_tracks(count: int = 100, side: int = 4096) -> bytes:
    """An MP4 whose tracks each have two frames."""
    with av.open(one := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=25, options={"preset": "ultrafast"})
        frame = _grey(stream, side)
        for frame.pts in range(2):
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    with av.open(io.BytesIO(one.getvalue()), "r") as source, av.open(file := io.BytesIO(), "w", format="mp4") as output:
        tracks = [output.add_stream_from_template(source.streams.video[0]) for _ in range(count)]
        for packet in (each for each in source.demux() if each.size):
            for track in tracks:
                output.mux(_copy(packet, track, packet.pts or 0, packet.time_base))
    return file.getvalue()


def _copy(packet: "av.Packet[Any]", track: av.VideoStream, stamp: int, time_base: Fraction) -> "av.Packet[Any]":
    copy = av.Packet(bytes(packet))
    copy.stream, copy.is_keyframe = track, packet.is_keyframe
    copy.pts = copy.dts = stamp
    copy.time_base = time_base
    return copy


def crowded_frames(count: int = 20_000, side: int = 1024) -> bytes:
    """An MP4 whose frames are a third of a microsecond apart."""
    time_base = Fraction(1, 3_000_000)
    with av.open(file := io.BytesIO(), "w", format="mp4", options={"video_track_timescale": "3000000"}) as output:
        stream = output.add_stream("libx264", rate=25, options={"preset": "ultrafast", "tune": "zerolatency"})
        frame = _grey(stream, side)
        packets = [packet for _ in range(50) for packet in stream.encode(frame)]
        for number, packet in enumerate(islice(cycle(packets), count)):
            output.mux(_copy(packet, stream, number, time_base))
    return file.getvalue()


def looped(clip: Path, seconds: float) -> bytes:
    """The clip again and again, as one MP4."""
    with av.open(str(clip)) as source, av.open(file := io.BytesIO(), "w", format="mp4") as output:
        track = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        length = sum(packet.duration or 0 for packet in packets)
        for number, packet in enumerate(cycle(packets)):
            offset = number // len(packets) * length
            if ((packet.dts or 0) + offset) * packet.time_base > seconds:
                break
            copy = _copy(packet, track, (packet.dts or 0) + offset, packet.time_base)
            copy.pts = (packet.pts or 0) + offset
            output.mux(copy)
    return file.getvalue()


def looped_keypoints(document: dict[str, Any], seconds: float, fps: float, **more: Any) -> bytes:
    frames = islice(cycle(document["frames"]), int(seconds * fps))
    timed = [{**frame, "t_ms": round(n * 1000 / fps, 1)} for n, frame in enumerate(frames)]
    return json.dumps({**more, **document, "frames": timed}, separators=(",", ":")).encode()


def padded_vocabulary(example: bytes, count: int, padding: int, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("vocabulary.json", json.dumps({"format_version": 1, "glosses": []}))
        for number in range(count):
            with archive.open(f"examples/{number:024x}.json", "w") as member:
                member.write(example)
                for _ in range(padding >> 20):
                    member.write(b" " * (1 << 20))
    return file.getvalue()
