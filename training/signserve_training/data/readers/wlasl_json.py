"""WLASL's own annotation file."""

from pathlib import Path

from signserve.errors import SignserveError
from signserve.jsontext import load_json
from signserve_training.data.dataset import Clip, DataSet, Excerpt, Reading, split_of
from signserve_training.data.readers.finder import Finder

_WLASL_FPS = 25  # its frame numbers count at this rate, from 1


def read_wlasl_json(path: Path) -> DataSet:
    """Videos are in `videos/` beside the file, or else anywhere below. The split, WLASL's own, shares signers."""
    videos = path.parent / "videos"
    find = Finder(videos if videos.is_dir() else path.parent)
    clips = []
    try:
        entries = load_json(path.read_bytes())
        for entry in entries:
            for item in entry["instances"]:
                first = item.get("frame_start", 1)
                last = item.get("frame_end", -1)
                name = str(item["video_id"])
                end_ms = float("inf") if last < 0 else last * 1000 / _WLASL_FPS
                source = Excerpt(
                    find(name, path.name), max(first - 1, 0) * 1000 / _WLASL_FPS, end_ms, may_be_trimmed=True
                )
                signer = str(item["signer_id"])
                split = split_of(item.get("split", ""), path.name)
                clips.append(Clip(name, str(entry["gloss"]), source, signer, split, str(item.get("variation_id", ""))))
    except (KeyError, TypeError, AttributeError) as error:
        message = f'{path.name} is not WLASL\'s list of {{"gloss", "instances"}} ({error!r}).'
        raise SignserveError("unknown_data", message) from error
    reading = Reading(
        "WLASL's JSON", {"signer": ["the field 'signer_id'"], "split": ["WLASL's own, which shares signers"]}
    )
    return DataSet(clips, list(dict.fromkeys(clip.gloss for clip in clips)), {}, reading=reading)
