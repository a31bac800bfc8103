"""How many signs from outside a vocabulary get a caption in a stream, and how many are reported as unknown.

A clip is from outside if its gloss is no word of any of the vocabulary's signs.
"""

from benchmarks.wlasl import arguments, percent
from signserve.captioning.captioner import Caption
from signserve.engine import Engine
from signserve.protocol import Unknown
from signserve.settings import Settings
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data.samples import read_samples
from signserve_training.evaluation.streams import play
from signserve_training.export.signs.calibration import synonyms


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
    played = [play(model, vocabulary.scorer, sample.track) for sample in read_samples(clips, engine.settings)[0]]
    captioned = [any(isinstance(event, Caption) and event.kind == "final" for event in events) for events in played]
    unknown = [any(isinstance(event, Unknown) for event in events) for events in played]
    print(f"{len(played)} signs from outside: {percent(captioned)} captioned, {percent(unknown)} unknown")


if __name__ == "__main__":
    main()
