"""Small corpora on disk, and what a reader makes of them."""

import pytest

from signserve.errors import SignserveError
from signserve_training.data.readers.detect import read_data_set
from signserve_training.data_formats import ReadOptions


def lay_out(folder, *empty, **texts):
    """Makes empty files, and text files whose names have `_` for the last dot."""
    for name, text in [*((name, "") for name in empty), *((".".join(k.rsplit("_", 1)), v) for k, v in texts.items())]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def read(path, sentences=False, **options):
    return read_data_set(path, ReadOptions(**options), sentences=sentences)


def stretches(path, **options):
    return [(c.source.path.name, c.source.start_ms, c.source.end_ms, c.gloss) for c in read(path, **options).clips]


def refusal(path, **options):
    with pytest.raises(SignserveError) as caught:
        read(path, **options)
    return caught.value.message
