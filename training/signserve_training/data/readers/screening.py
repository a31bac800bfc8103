"""What every layout's clips must pass: each has a file and a gloss, and together they can be what was meant."""

import math
import re
from dataclasses import replace
from statistics import median

from signserve.errors import SignserveError
from signserve_training.data.dataset import Clip, DataSet, Excerpt
from signserve_training.data_formats import ReadOptions
from signserve_training.grouping import grouped

_CONTROL_CODE = re.compile("[\x00-\x08\x0e-\x1f\x7f]")
_MAX_SLIPS = 0.1  # the share of the clips that may clash, and be taken for slips of the annotator
_USUAL_SIGN_MS = (30, 10_000)  # the range of a median length
_USUAL_SENTENCE_MS = (200, 120_000)


def screened(data: DataSet, options: ReadOptions, *, sentences: bool) -> DataSet:
    """Without the clips that cannot be used, which its `reading` then names. Raises if the rest cannot be meant."""
    clips = []
    for clip in data.clips:
        source = clip.source
        if isinstance(source, Excerpt) and not source.path.exists():
            data.reading.skipped.append((clip.name, "Its file is missing."))
        elif not clip.gloss.strip():
            data.reading.skipped.append((clip.name, "It has no gloss."))
        elif _CONTROL_CODE.search(clip.gloss):
            data.reading.skipped.append((clip.name, "Its gloss has a control code."))
        elif isinstance(source, Excerpt):
            clips.append(replace(clip, source=replace(source, fps=options.fps, aspect=options.aspect)))
        else:
            clips.append(clip)
    excerpts = [(clip, clip.source) for clip in clips if isinstance(clip.source, Excerpt)]
    if not options.time_unit:
        _check_lengths([source for _, source in excerpts], sentences)
    clashing = _clashing(excerpts)
    data.reading.skipped += [
        (f"{c.name} ({c.gloss})", "That stretch has another gloss or split too.") for c in clashing
    ]
    dropped = set(clashing)
    return replace(data, clips=[clip for clip in clips if clip not in dropped])


def _check_lengths(sources: list[Excerpt], sentences: bool) -> None:
    lengths = [each.end_ms - each.start_ms for each in sources if each.end_ms < math.inf]
    least, most = _USUAL_SENTENCE_MS if sentences else _USUAL_SIGN_MS
    if lengths and not least <= median(lengths) <= most:
        kind = "sentence" if sentences else "sign"
        fault = f"By their times, most clips last about {median(lengths) / 1000:g} s, which a {kind} does not."
        advice = "Name a table's unit with --time-unit s, ms or frames, or an ELAN file's tier with --tier."
        raise SignserveError("unknown_data", f"{fault} {advice}")


def _clashing(excerpts: list[tuple[Clip, Excerpt]]) -> list[Clip]:
    """The clips whose stretch has several glosses or splits. A file's stretches with no end count as one."""

    def stretch(pair: tuple[Clip, Excerpt]) -> tuple[object, ...]:
        source = pair[1]
        return source.path, source.start_ms if source.end_ms < math.inf else 0, source.end_ms

    groups = [each for each in grouped(excerpts, stretch).values() if len({(c.gloss, c.split) for c, _ in each}) > 1]
    clips = [clip for group in groups for clip, _ in group]
    uncut = [group for group in groups if group[0][1].end_ms == math.inf]
    if uncut or len(clips) > _MAX_SLIPS * len(excerpts):
        group = (uncut or groups)[0]
        glosses = list(dict.fromkeys(repr(clip.gloss) for clip, _ in group))
        what = f"The whole of {group[0][1].path.name}" if uncut else f"The stretch {group[0][0].name}"
        if len(glosses) == 1:
            raise SignserveError("unknown_data", f"{what} is in several splits. Keep it in one.")
        advice = (
            "If the table has times, name them with --column start=HEADING and --column end=HEADING."
            if uncut
            else "Check the times, and that --tier fits only tiers of glosses."
        )
        fault = f"{what} has several glosses: {', '.join(glosses[:5])}."
        raise SignserveError("unknown_data", f"{fault} A clip can have only one. {advice}")
    return clips
