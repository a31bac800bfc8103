"""Says what was understood of a data set, before any clip is opened."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from signserve_training.console import console
from signserve_training.data.dataset import DataSet, Excerpt
from signserve_training.grouping import grouped

_MAX_LISTED = 8
_UNTIMED = (".npy", ".csv", ".parquet")


def announced(data: DataSet, path: Path, *, sentences: bool = False) -> DataSet:
    """Prints its summary on standard error, and gives it back."""
    console.print("\n".join(summary(data, path, sentences=sentences)))
    return data


def summary(data: DataSet, path: Path, *, sentences: bool = False, everything: bool = False) -> list[str]:
    """Lines of text. Each names only its first few things, unless `everything` is wanted."""

    def listed(items: Iterable[str], separator: str = ", ") -> str:
        distinct = list(dict.fromkeys(items))
        shown = distinct if everything else distinct[:_MAX_LISTED]
        return separator.join(shown + [f"and {len(distinct) - len(shown):,} more"] * (len(shown) < len(distinct)))

    def counted(counts: Counter[str]) -> str:
        return listed(f"{name} ({count:,})" for name, count in counts.most_common())

    reading = data.reading
    others = {
        "non-signs": data.non_signs,
        "letters": data.letters,
        "numbers": data.numbers,
        "unlabelled signing": data.signing,
    }
    clips = data.clips + [clip for some in others.values() for clip in some]
    signs = Counter(gloss for clip in data.clips for gloss in (clip.gloss.split() if sentences else [clip.gloss]))
    signers = Counter(clip.signer for clip in clips if clip.signer)
    facts = {"layout": reading.layout} | {role: listed(sources, "; ") for role, sources in reading.roles.items()}
    facts["not used"] = listed(reading.unused, "; ")
    for source in (clip.source for clip in data.clips):
        if isinstance(source, Excerpt) and source.path.suffix.lower() in _UNTIMED:
            facts["files with no times"] = (
                f"{source.fps:g} frames a second" if source.fps else "30 frames a second, unless you give --fps"
            )
            break
    facts["sentences" if sentences else "clips"] = f"{len(data.clips):,}"
    facts |= {kind: f"{len(some):,}" for kind, some in others.items() if some}
    facts["signs"] = f"{len(signs):,}: {counted(signs)}" if signs else "none"
    facts["signers"] = f"{len(signers):,}: {counted(signers)}" if signers else "none are named"
    if signers and (nameless := len(clips) - signers.total()):
        facts["clips with no signer"] = f"{nameless:,}"
    splits = Counter[str](clip.split or "not given" for clip in clips)
    facts["splits"] = counted(splits) if any(clip.split for clip in clips) else "none are given"
    facts["skipped"] = f"{len(reading.skipped):,}" if reading.skipped else "nothing"
    width = max(map(len, facts)) + 2
    lines = [f"Read {path}", *(f"  {name.capitalize() + ':':{width}}{text}" for name, text in facts.items() if text)]
    for reason, skipped in grouped(reading.skipped, lambda pair: pair[1]).items():
        lines.append(f"    {listed((name for name, _ in skipped), '; ')}: {reason}")
    return lines
