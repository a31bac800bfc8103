"""How many signs from outside a vocabulary get a caption in a stream, and how many are reported as unknown.

A clip is from outside if its gloss is no word of any of the vocabulary's signs.
"""

from collections.abc import Iterator

from benchmarks.figures import Table, share
from benchmarks.run import Run
from signserve.engine import Engine
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.samples import read_samples
from signserve_training.evaluation.replay import replay
from signserve_training.evaluation.signs import synonyms


def measure(run: Run) -> Iterator[Table]:
    engine = Engine(Settings(model=[run.model]))
    manifest = engine.models.for_single_signs().manifest
    samples = read_samples(run.clips("wlasl"), engine.settings)[0]
    table = Table("outside", ["Vocabulary", "Signs from outside", "Get a caption", "Get an `unknown`"])
    for name in ("everyday", "wlasl100"):
        inside = synonyms(manifest, manifest.vocabularies[name])
        played = [
            {message.type for _, message in replay(engine.pipeline(Options(vocabulary=name)).run(), sample.track)}
            for sample in samples
            if sample.clip.gloss not in inside
        ]
        table.add(f"`{name}`", len(played), *(share(kind in each for each in played) for kind in ("final", "unknown")))
    yield table
