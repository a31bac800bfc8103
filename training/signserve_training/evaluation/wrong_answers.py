"""Which signs a model names when it is wrong. One that leads the list by far captures its neighbours."""

from collections import defaultdict
from collections.abc import Sequence

from signserve_training.data.sign_corpus import Corpus
from signserve_training.evaluation.signs import Outcome
from signserve_training.grouping import grouped


def wrong_answers(found: Sequence[Outcome]) -> dict[str, float]:
    """How often each gloss is the wrong answer, the commonest first. One person's takes of a word count as one clip."""
    counts: defaultdict[str, float] = defaultdict(float)
    for takes in grouped(found, lambda each: (each.clip.person or each.clip.name, each.gloss)).values():
        for outcome in (take for take in takes if not take.right):
            counts[outcome.guess] += 1 / len(takes)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def wrong_answer_table(found: Sequence[Outcome], corpus: Corpus, most: int | None = None) -> list[list[str]]:
    """A header and a row for each gloss, with the training clips of the signs that are shown by it."""
    clips = [clip for clip in corpus.clips if clip.split == "train" and corpus.sign_of(clip) in corpus.classes]
    trained = grouped(clips, lambda clip: corpus.classes[corpus.sign_of(clip)][0])
    counts = wrong_answers(found)
    total = sum(counts.values())
    rows = ([gloss, f"{n:.1f}", f"{n / total:.1%}", str(len(trained.get(gloss, ())))] for gloss, n in counts.items())
    return [["Wrong answer", "Times", "Share of all", "Training clips"], *list(rows)[:most]]
