"""A corpus of ELAN files: the same tiers of each, as stretches of the recordings that it links."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from signserve.errors import SignserveError
from signserve.files import files_under
from signserve_training.data.dataset import SPLIT_NAMES, Clip, DataSet, Excerpt, Reading
from signserve_training.data.readers.eaf import Annotation, Eaf
from signserve_training.data.readers.eaf_media import fits, recording_of
from signserve_training.data.readers.finder import Finder
from signserve_training.data_formats import ReadOptions
from signserve_training.grouping import grouped

_GLOSSES = "*gloss*"
_SENTENCE_GAP_MS = 600
_MAX_SENTENCE_SIGNS = 12
_SENTENCE_MARGIN_MS = 200  # a gloss is annotated without the hands' rise and fall
_MAX_GLOSS_WORDS = 3
_NO_TIMES = "It subdivides an utterance, and has no times of its own. Align it in ELAN, or use --recipe sentences."


def elan_files(path: Path) -> list[Path]:
    return [each for each in (files_under(path) if path.is_dir() else [path]) if each.suffix.lower() == ".eaf"]


def read_elan(path: Path, options: ReadOptions, *, sentences: bool) -> DataSet:
    """Letter case is kept, since glossing conventions give it meaning. A file that cannot be used is skipped."""
    find = Finder(path if path.is_dir() else path.parent)
    files = elan_files(path)
    reading = Reading("ELAN files" if len(files) > 1 else "an ELAN file")
    patterns = options.tier or _usual_tier(files)
    clips = []
    for file in files:
        name = file.relative_to(find.folder).as_posix()
        try:
            eaf = Eaf(file)
            tiers = _tiers(eaf, patterns, is_chosen=bool(options.tier))
            reading.unused += [f"the tier {tier!r}" for tier in eaf.annotated if tier not in tiers]
            clips += _clips(eaf, tiers, find, options, reading, sentences)
        except SignserveError as error:
            if error.code != "unreadable":
                raise
            reading.skipped.append((name, error.message))
    if not (sentences or options.tier) and sum(c.gloss.count(" ") >= _MAX_GLOSS_WORDS for c in clips) > len(clips) / 2:
        fault = f"The annotations are sentences, such as {max((clip.gloss for clip in clips), key=len)!r:.80}."
        raise SignserveError("unknown_data", f"{fault} Name a tier of signs with --tier, or use --recipe sentences.")
    return DataSet.of(clips, reading)


def _usual_tier(files: Sequence[Path]) -> list[str]:
    """One for the whole corpus: any with "gloss" in its name, even an empty one, or else the only one in use."""
    annotated = set()
    for file in files:
        try:
            eaf = Eaf(file)
        except SignserveError:
            continue  # it is named when its turn comes
        if any(fits(tier, _GLOSSES) for tier in eaf.tiers):
            return [_GLOSSES]
        annotated.update(eaf.annotated)
    if len(annotated) > 1:
        listed = ", ".join(map(repr, sorted(annotated)))
        fault = f"No tier has 'gloss' in its name. The tiers with annotations are: {listed:.600}."
        raise SignserveError("bad_table", f"{fault} Name one with --tier.")
    return [*annotated] or [_GLOSSES]


def _tiers(eaf: Eaf, patterns: Sequence[str], *, is_chosen: bool) -> list[str]:
    """Several are read only if the user's own pattern fits them, since one may be a translation or a revision."""
    found = [tier for tier in eaf.annotated if tier in patterns]
    loose = [pattern for pattern in patterns if pattern not in eaf.tiers]
    found += [tier for tier in eaf.annotated if tier not in found and any(fits(tier, each) for each in loose)]
    if not found:
        fault = f"It has no annotations on a tier like {' or '.join(map(repr, patterns))}"
        others = f", only on {', '.join(map(repr, eaf.annotated))}" if eaf.annotated else ""
        raise SignserveError("unreadable", f"{fault}{others}.")
    if len(found) > 1 and not is_chosen:
        fault = f"{eaf.path.name} has several tiers of glosses: {', '.join(map(repr, found))}."
        advice = "Name one with --tier. For a tier of each hand or signer, repeat --tier, or use a pattern with *."
        raise SignserveError("bad_table", f"{fault} {advice}")
    return found


def _clips(
    eaf: Eaf, tiers: Sequence[str], find: Finder, options: ReadOptions, reading: Reading, sentences: bool
) -> list[Clip]:
    name = eaf.path.relative_to(find.folder).as_posix()
    split = SPLIT_NAMES.get(name.partition("/")[0].lower())
    by_view = defaultdict(list)  # a signer's tiers, one for each hand, show in one recording
    for tier in tiers:
        signer = eaf.participant(tier)
        by_view[signer, recording_of(eaf, tier, signer, find, options.tier_video)].append((tier, eaf.annotations(tier)))
    clips = []
    for (signer, (recording, origin_ms)), own in by_view.items():
        for tier, annotations in own:
            reading.use("gloss", f"the tier {tier!r}")
            reading.use(
                "video", f"{recording.name} for {tier!r} of {name}" + f", from {origin_ms / 1000:g} s" * bool(origin_ms)
            )
            if count := sum(each.is_spread for each in annotations):
                reading.use("estimated times", f"{count} on {tier!r} of {name}, spread evenly")
        if signer:
            reading.use("signer", "each tier's participant")
        if split:
            reading.use("split", "the top folder")
        joined = _of_both_hands([annotations for _, annotations in own])
        for each in _sentences(joined) if sentences else joined:
            place = f"{name} at {each.start_ms / 1000:.2f} s" + f", {own[0][0]}" * (len(by_view) > 1)
            if each.is_part or each.end_ms <= each.start_ms:
                reading.skipped.append((f"{place} ({each.text})", _NO_TIMES if each.is_part else "It has no length."))
                continue
            source = Excerpt(recording, each.start_ms + origin_ms, each.end_ms + origin_ms)
            clips.append(Clip(place, each.text, source, signer, split))
    return clips


def _of_both_hands(tiers: Sequence[list[Annotation]]) -> list[Annotation]:
    """In order of time. Where two tiers have one gloss at once, that is one sign, as long as both together."""
    joined: list[Annotation] = []
    latest: dict[str, tuple[int, set[int]]] = {}  # each gloss's place in `joined`, and the tiers that it is from
    numbered = ((each, tier) for tier, annotations in enumerate(tiers) for each in annotations)
    for each, tier in sorted(numbered, key=lambda pair: pair[0].start_ms):
        place, sources = latest.get(each.text, (0, {tier}))
        if tier not in sources and each.start_ms < joined[place].end_ms:
            joined[place] = replace(joined[place], end_ms=max(joined[place].end_ms, each.end_ms))
            sources.add(tier)
        else:
            latest[each.text] = len(joined), {tier}
            joined.append(each)
    return joined


def _sentences(annotations: list[Annotation]) -> list[Annotation]:
    """Each subdivided utterance; or each annotation, if most have several words; or else the signs between pauses."""
    if any(each.is_part for each in annotations):
        utterances = grouped(annotations, lambda each: (each.start_ms, each.end_ms)).values()
        return [_sentence(group, 0) for group in utterances]
    if sum(" " in each.text for each in annotations) > len(annotations) / 2:
        return annotations
    groups: list[list[Annotation]] = []
    end_ms = 0.0
    for each in annotations:
        if not groups or each.start_ms - end_ms > _SENTENCE_GAP_MS or len(groups[-1]) == _MAX_SENTENCE_SIGNS:
            groups.append([])
        groups[-1].append(each)
        end_ms = max(end_ms, each.end_ms)
    return [_sentence(group, _SENTENCE_MARGIN_MS) for group in groups]


def _sentence(signs: list[Annotation], margin_ms: float) -> Annotation:
    text = " ".join(each.text.replace(" ", "_") for each in signs)
    return Annotation(text, max(signs[0].start_ms - margin_ms, 0.0), max(each.end_ms for each in signs) + margin_ms)
