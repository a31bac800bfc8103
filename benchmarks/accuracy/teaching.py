"""Teaching without training, on signs that the model never saw.

--model must have been trained with `data.leave_out`. Examples come from the training signers, and the
questions from the signers of --split. Each figure is the mean of several draws of the examples.
"""

from collections import defaultdict

import numpy as np

from benchmarks.wlasl import arguments
from signserve.bundles.bundle import open_bundle
from signserve.bundles.manifest import Manifest
from signserve.recognition.scorer import EmbeddedExample, Scorer
from signserve.recognition.sign_model import SignModel
from signserve.runtime.network import CPU
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import Sample, read_samples
from signserve_training.evaluation.signs import outcomes

DRAWS = 10
BESIDE = 20


def main() -> None:
    options = arguments(__doc__).parse_args()
    model = SignModel(open_bundle(options.model).of_kind(Manifest), CPU)
    data = read_data_set(options.data)
    manifest = model.manifest
    rng = np.random.default_rng(0)
    unseen = data.glosses[slice(*manifest.recipe["data"]["leave_out"])]
    own = manifest.vocabularies["wlasl100"]
    if not unseen:
        raise SystemExit("Name a --model that was trained with data.leave_out.")

    def read(glosses: list[str], split: str) -> list[Sample]:
        return read_samples([clip for clip in data.clips if clip.gloss in glosses and clip.split == split], Settings())[
            0
        ]

    examples: defaultdict[str, list[EmbeddedExample]] = defaultdict(list)
    for sample in read(unseen, "train"):
        examples[sample.clip.gloss] += model.examples([sample.clip.gloss], model.embed([sample.sign]))
    questions = read(unseen, options.split)
    own_questions = read(own, options.split)

    def draw(glosses: list[str], count: int) -> list[EmbeddedExample]:
        return [examples[gloss][n] for gloss in glosses for n in rng.permutation(len(examples[gloss]))[:count]]

    def top1(scorer: Scorer, samples: list[Sample]) -> float:
        return 100 * float(np.mean([outcome.right for outcome in outcomes(model.recogniser, scorer, samples)]))

    print(f"{len(unseen)} unseen signs, {len(questions)} questions; wlasl100 has {len(own_questions)} questions")
    print(f"wlasl100 alone: {top1(Scorer(manifest, own), own_questions):.1f}%")
    for count in (1, 3, 5):
        results = []
        for _ in range(DRAWS):
            some = rng.choice(unseen, BESIDE, replace=False).tolist()
            mixed = Scorer(manifest, own, draw(some, count))
            asked = [q for q in questions if q.clip.gloss in some]
            alone = top1(Scorer(manifest, [], draw(unseen, count)), questions)
            results.append((alone, top1(mixed, own_questions), top1(mixed, asked)))
        alone, shipped, taught = np.mean(results, 0)
        print(
            f"{count} examples: all taught {alone:.1f}%; "
            f"{BESIDE} beside wlasl100: its own {shipped:.1f}%, taught {taught:.1f}%"
        )


if __name__ == "__main__":
    main()
