"""How many signs from outside a vocabulary get a caption in a stream, and how many are reported as unknown.

A clip is from outside if its gloss is no word of any of the vocabulary's signs.
"""

from benchmarks.wlasl import arguments, percent
from signserve.engine import Engine
from signserve.schemas import Options
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_samples
from signserve_training.evaluation.replay import replay
from signserve_training.evaluation.signs import synonyms


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--vocabulary", default="wlasl100")
    options = parser.parse_args()
    engine = Engine(Settings(model=[options.model]))
    model = engine.models.for_single_signs()
    vocabulary = engine.vocabularies.load(model, options.vocabulary).result()
    inside = synonyms(model.manifest, vocabulary.description.glosses)
    clips = [
        clip for clip in read_data_set(options.data).clips if clip.split == options.split and clip.gloss not in inside
    ]
    stream = Options(vocabulary=options.vocabulary)
    played = [
        {message.type for _, message in replay(engine.pipeline(stream).run(), sample.track)}
        for sample in read_samples(clips, engine.settings)[0]
    ]
    captioned = ["final" in kinds for kinds in played]
    unknown = ["unknown" in kinds for kinds in played]
    print(f"{len(played)} signs from outside: {percent(captioned)} captioned, {percent(unknown)} unknown")


if __name__ == "__main__":
    main()
