"""A second thing to learn from each clip: how its sign is made, which signs with few clips share with many others."""

import torch
from torch import Tensor

from signserve_training.data.sign_corpus import Corpus


class PhonologyLoss:
    """The network has a class for each value of each feature, after all its others. `size` is how many."""

    def __init__(self, corpus: Corpus, classes: int) -> None:
        phonology = corpus.phonology
        self._sizes = phonology.sizes
        self.size = sum(phonology.sizes)
        self._right = torch.zeros(classes, self.size, dtype=torch.bool)
        number = {sign: n for n, sign in enumerate(corpus.classes)}
        for sign, gloss in {(corpus.sign_of(each.clip), each.clip.gloss) for each in corpus.split("train")}:
            self._right[number[sign], sorted(phonology.values.get(gloss, ()))] = True

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean cross-entropy of the features, for (votes, batch, size). A sign with no entry costs nothing."""
        right = self._right.to(logits.device)[labels]
        right |= ~right.any(1, keepdim=True)
        pairs = zip(*(x.split(self._sizes, -1) for x in (logits, logits.masked_fill(~right, -torch.inf))), strict=True)
        return torch.stack([every.logsumexp(-1) - own.logsumexp(-1) for every, own in pairs]).mean()
