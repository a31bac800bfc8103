"""Those of a model's signs that some glosses name. Vocabularies that differ only in what was taught share one."""

from collections.abc import Collection, Sequence

import numpy as np

from signserve.bundles.manifest import Manifest

Words = tuple[str, ...]


class ChosenSigns:
    """Immutable. `words` has each sign's chosen words, commonest first; signs with the same ones count as one.

    For each of the model's classes, `owners` has its place in `words`, `signs` its place among the model's, or else −1.
    """

    def __init__(self, manifest: Manifest, glosses: Sequence[str]) -> None:
        order = {gloss: n for n, gloss in enumerate(glosses)}
        signs = [tuple(word for word in words if word in order) for words in manifest.words()]
        self.words = sorted(dict.fromkeys(filter(None, signs)), key=lambda words: order[words[0]])
        self.has_all = order.keys() >= set(manifest.glosses)
        places = {words: n for n, words in enumerate(self.words)}
        self.signs = np.array([-1 if n is None else n for n in manifest.classes], np.intp)
        self.owners = np.array([*(places.get(words, -1) for words in signs), -1], np.intp)[self.signs]
        self.priors = np.array([*(manifest.priors or [1] * len(signs)), 1], np.float32)[self.signs]
        self._shown_by = {words[0]: places[words] for words in reversed(self.words)}

    def place_of(self, gloss: str, alike: Collection[int]) -> int | None:
        """Of the sign that a taught gloss joins, if any. Its examples are like the classes `alike`.

        That is the sign which is shown by the gloss, or else one of those classes' that has it among its words.
        """
        if gloss in self._shown_by:
            return self._shown_by[gloss]
        places = self.owners[sorted(alike)].tolist()
        return next((place for place in places if place >= 0 and gloss in self.words[place]), None)
