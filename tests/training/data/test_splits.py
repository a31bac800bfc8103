from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from signserve.settings import Settings
from signserve_training.data.dataset import Clip, DataSet, Excerpt
from signserve_training.data.sentence_corpus import prepare_sentences
from signserve_training.data.sign_corpus import prepare_corpus
from signserve_training.data.splits import assign_splits
from signserve_training.recipe import load_recipe
from tests import made_up
from tests.stored.made_up_data import write_signed_sentences

TRACK = made_up.track()
SEEDS = range(8)


def clips_by(signers, glosses="abc", **fields):
    return [Clip(f"{g}{n}", g, lambda: TRACK, signer, **fields) for g in glosses for n, signer in enumerate(signers)]


def recordings_of(*signers):
    """Each argument has the signer of each of one recording's clips."""
    return [
        Clip(f"{take} {n}", "a", Excerpt(Path(str(take)), n, n + 1), signer)
        for take, own in enumerate(signers)
        for n, signer in enumerate(own)
    ]


def apart(clips, key=lambda clip: clip.signer):
    train, val = ({key(clip) for clip in clips if clip.split == split} - {None} for split in ("train", "val"))
    return bool(train and val) and not train & val


@pytest.mark.parametrize("nobody", [None, ""])
def test_a_clip_with_no_signer_trains_and_the_signers_stay_apart(nobody):
    for seed in SEEDS:
        clips = assign_splits(clips_by("vvwwxxyyzz") + clips_by([nobody], "a"), 0.2, seed)
        assert apart(clips) and clips[-1].split == "train"


def test_where_few_clips_have_a_signer_the_others_make_up_the_share():
    clips = assign_splits(clips_by(["x", "y", *[None] * 38]), 0.2, 0)
    assert Counter(clip.split for clip in clips)["val"] >= 0.2 * len(clips)
    assert len({(clip.signer, clip.split) for clip in clips if clip.signer}) == 2


@pytest.mark.parametrize(
    "odd", [[None] * 4, ["v", "v", "v", None], "vvww"], ids=["nobody's", "in part", "two people's"]
)
def test_one_odd_recording_leaves_signers_and_recordings_apart(odd):
    for seed in SEEDS:
        clips = assign_splits(recordings_of(*(signer * 4 for signer in "vvwwxxyyzz"), odd), 0.2, seed)
        assert apart(clips) and apart(clips, lambda clip: clip.recording)


def test_a_sentence_with_no_signer_leaves_the_signers_apart(tmp_path):
    corpus = prepare_sentences(write_signed_sentences(tmp_path / "clips"), load_recipe("sentences"), Settings())
    assert apart(corpus.clips)


def test_each_data_set_is_split_as_it_would_be_alone():
    given = clips_by("vw", dataset="given", split="train") + clips_by("x", dataset="given", split="val")
    recorded = [replace(clip, dataset="recorded") for clip in recordings_of(*(signer * 4 for signer in "vvwwxxyy"))]
    sets = [given, clips_by("vvwwxxyyzz", dataset="named"), clips_by([None] * 5, dataset="nameless"), recorded]
    for seed in SEEDS:
        alone = [assign_splits(each, 0.2, seed) for each in sets]
        assert assign_splits([clip for each in sets for clip in each], 0.2, seed) == [c for each in alone for c in each]
        assert alone[0] == given and all(apart(each, lambda clip: clip.signer or clip.name) for each in alone)


def test_non_signs_go_with_their_signer_and_a_set_of_talk_is_split():
    non_signs = clips_by("vwxyz", [""], dataset="home", split="train") + clips_by("vwxyz", [""], dataset="talk")
    data = DataSet(clips_by("vwxyz", dataset="home"), list("abc"), {}, non_signs)
    clips = prepare_corpus(data, load_recipe("scratch"), Settings()).clips
    assert apart(clips, lambda clip: clip.person)
    assert [clip.dataset for clip in clips if not clip.gloss and clip.split == "val"] == ["home", "talk"]


def test_two_data_sets_may_give_one_id_to_different_recordings():
    clips = [clip for name in "abc" for clip in clips_by([None], name, dataset=name, duplicate_group="1")]
    corpus = prepare_corpus(DataSet.of(clips), load_recipe("scratch", ["data.leave_out=[2, 3]"]), Settings())
    assert corpus.labels() == [[0], [1]]
