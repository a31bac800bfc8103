"""Grammars and hotwords on one person's real sentences and spelled words.

Each list has the right answers, and is filled up with words that are drawn at random.
"""

from collections.abc import Iterator, Sequence
from random import Random

import signserve
from benchmarks.figures import Table, share
from benchmarks.run import Run, signs_of
from signserve.bundles.bundle import open_bundle

_LETTER_I = "i"  # as a gloss; the pronoun is `me`


def template(signs: list[list[str]]) -> str:
    return " ".join("{word}" if words[0].isupper() else f"({'|'.join(words)})" for words in signs)


def measure(run: Run) -> Iterator[Table]:
    manifest = open_bundle(run.model).manifest
    known, rng = set(manifest.glosses) - {_LETTER_I}, Random(0)
    table = Table("real_grammars", ["Task", "Trials", "Right", "Wrong"])

    def fillers(count: int) -> list[str]:
        return [" ".join(rng.sample(manifest.vocabularies["everyday"], rng.randint(2, 4))) for _ in range(count)]

    def add(task: str, pairs: Sequence[tuple[str | None, str | None]]) -> None:
        right, wrong = ([got == wanted for wanted, got in pairs], [got not in (wanted, None) for wanted, got in pairs])
        table.add(task, len(pairs), share(right), share(wrong))

    with signserve.load(run.model) as library:
        plain, named = [], []
        for path, text in run.lessons("sentence"):
            signs = [[word for word in words if word in known or word.isupper()] for words in signs_of(text)]
            if names := [words[0] for words in signs if words[0].isupper()]:
                named.append((library.keypoints(path), template(signs), names[0]))
            else:
                plain.append((library.keypoints(path), template(signs)))
        alone = [(library.keypoints(path), "{word}", word) for path, word in run.lessons("spelling") if len(word) > 1]

        grammar = {"phrases": [phrase for _, phrase in plain] + fillers(300 - len(plain))}
        matches = [(phrase, library.match(clip, grammar).match) for clip, phrase in plain]
        add("A sentence, of 300 phrases", [(phrase, match.id if match else None) for phrase, match in matches])

        own = [word for *_, word in alone + named]
        others = sorted({gloss.upper() for gloss in known if gloss.isalpha() and len(gloss) > 2} - set(own))
        listed = own + rng.sample(others, 1000 - len(own))
        spelled = {"phrases": sorted({phrase for _, phrase, _ in alone + named}), "lists": {"word": listed}}
        matches = [(word, library.match(clip, spelled).match) for clip, _, word in alone + named]
        add(
            "A spelled word, of 1,000 words",
            [(word, match.slots["word"] if match else None) for word, match in matches],
        )
        read = [(word, library.predict(clip, spelling="only", hotwords=listed[:100]).gloss) for clip, _, word in alone]
        add("A spelled word, with 100 hotwords", read)

        grammar = {"phrases": fillers(50)}
        found = [library.match(clip, grammar).match for clip, *_ in (*plain, *named)]
        add(
            "A sentence that 50 phrases lack, where no match is right",
            [(None, each.id if each else None) for each in found],
        )
    yield table
