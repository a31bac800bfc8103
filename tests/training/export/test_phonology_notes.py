import io
from dataclasses import replace

import numpy as np
import pytest

from signserve.practice.references import ReferenceShelf, write_references
from signserve_training.data.readers.phonology import Phonology
from signserve_training.export.signs.phonology_notes import with_notes

# As *father* is made.
ENTRY = {
    **{"SignType": "OneHanded", "Handshape": "5", "FlexionChange": "0", "NumberOfMorphemes": "1"},
    **{"MajorLocation": "Head", "MinorLocation": "Forehead", "SecondMinorLocation": "NA"},
    **{"Movement": "Straight", "RepeatedMovement": "1", "UlnarRotation": "0"},
}


@pytest.fixture(scope="module")
def noted(engine):
    model = engine.models.get()
    found = filter(None, (ReferenceShelf().get(model, number) for number in model.classes_of("father")))
    bare = replace(max(found, key=lambda each: each.signers), description="", free=frozenset())
    return lambda *entries: with_notes(bare, ["dad", "father"], Phonology(entries={"father": list(entries)}))


def test_an_entry_that_fits_describes_the_sign(noted):
    reference = noted(ENTRY)
    assert reference.description.startswith("One hand, with the fingers spread, at the forehead") and not reference.free
    assert np.load(io.BytesIO(write_references({0: reference})))["descriptions"][0].decode() == reference.description


@pytest.mark.parametrize(
    ("change", "free"),
    [
        ({"Handshape": "1"}, {"handshape"}),
        ({"Handshape": "s"}, {"handshape"}),
        ({"SignType": "SymmetricalOrAlternating"}, {"hands"}),
        ({"MajorLocation": "Body", "MinorLocation": "TorsoTop"}, set()),
        ({"NumberOfMorphemes": "2", "Movement": "Circular"}, {"movement"}),
    ],
)
def test_another_variants_entry_describes_nothing_and_frees_what_differs(noted, change, free):
    assert noted(ENTRY | change).description == ""
    both = noted(ENTRY, ENTRY | change)
    assert (both.description, both.free) == (noted(ENTRY).description, free)


def test_two_entries_that_both_fit_and_differ_describe_nothing(noted):
    assert noted(ENTRY, ENTRY | {"Movement": "Circular"}).description == ""
