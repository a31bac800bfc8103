"""ELAN corpora as sign linguists really annotate them."""

import pytest

from tests.elan import eaf_text
from tests.training.corpora import lay_out, read, refusal, stretches

SLOTS = [1000, 2000, 3000, 4000]
GLOSSES = [("a", "HOUSE", 0, 1), ("b", "BIG", 2, 3)]


def dialogue(first="", second="", media=("left.mp4", "right.mp4"), names=("GlossR A", "GlossR B")):
    tiers = zip(names, (first, second), GLOSSES, strict=True)
    return eaf_text({f'TIER_ID="{name}" PARTICIPANT="{who}"': [sign] for name, who, sign in tiers}, SLOTS, media)


@pytest.mark.parametrize(
    ("media", "talk"),
    [
        (("s1_body.mp4", "s2_body.mp4"), {"names": ("GlossR S1", "GlossR S2")}),
        (("C1_S003_b.mp4", "C1_S004_b.mp4", "C1_S003_f.mp4", "C1_S004_f.mp4"), {"first": "S003", "second": "S004"}),
    ],
)
def test_each_signer_is_cut_from_the_video_that_is_named_after_them(media, talk, tmp_path):
    lay_out(tmp_path, *media, talk_eaf=dialogue(media=media, **talk))
    assert stretches(tmp_path, tier="Gloss*") == [(media[0], 1000, 2000, "HOUSE"), (media[1], 3000, 4000, "BIG")]
    for name in media[1::2]:
        (tmp_path / name).unlink()
    assert f"Put it beside the ELAN file, as {media[1]}" in refusal(tmp_path, tier=["GlossR S2", "GlossR B"])


@pytest.mark.parametrize("signers", [("", ""), ("Ann", "Bo")])
@pytest.mark.parametrize("answer", ["2", "GlossR B=2", "* b=RIGHT*"])
def test_where_no_name_tells_which_video_it_is_asked(signers, answer, tmp_path):
    lay_out(tmp_path, "left.mp4", "right.mp4", talk_eaf=dialogue(*signers))
    assert "1. left.mp4, 2. right.mp4" in (message := refusal(tmp_path, tier="GlossR B")) and "--tier-video" in message
    assert stretches(tmp_path, tier="GlossR B", tier_video=answer) == [("right.mp4", 3000, 4000, "BIG")]


def test_one_signer_from_two_sides_is_cut_from_the_first(tmp_path):
    lay_out(tmp_path, "left.mp4", "right.mp4", talk_eaf=dialogue("Ann", "Ann"))
    assert stretches(tmp_path, tier="GlossR B")[0][0] == "left.mp4"


def test_slots_with_no_time_are_spread_evenly_along_their_own_utterance(tmp_path):
    tiers = {
        'TIER_ID="utterance" PARTICIPANT="P1"': [("u", "one", 0, 4)],
        'TIER_ID="gloss" PARENT_REF="utterance"': [("a", "A", 0, 1), ("b", "B", 1, 2), ("c", "C", 2, 4)],
        'TIER_ID="brows"': [("x", "up", 3, 4)],
    }
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text(tiers, [0, None, None, 500, 3000]))
    assert [each[1:] for each in stretches(tmp_path)] == [(0, 1000, "A"), (1000, 2000, "B"), (2000, 3000, "C")]
    assert {clip.signer for clip in read(tmp_path).clips} == {"P1"}


def test_slots_with_no_time_on_a_top_tier_are_spread_along_the_time_order(tmp_path):
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text({'TIER_ID="gloss"': GLOSSES}, [0, None, None, 3000]))
    assert [each[1:3] for each in stretches(tmp_path)] == [(0, 1000), (2000, 3000)]


def test_a_symbolic_subdivision_is_a_sentence_in_order_and_no_single_signs(tmp_path):
    tiers = {
        'TIER_ID="utterance"': [("u", "one", 0, 1), ("v", "two", 1, 2)],
        'TIER_ID="word" PARENT_REF="utterance"': [("c", "3", "u", "b"), ("a", "1", "u", ""), ("b", "2", "u", "a")],
        'TIER_ID="gloss" PARENT_REF="word"': [("z", "GO", "c", ""), ("y", "THANK YOU", "b", ""), ("x", "ME", "a", "")],
    }
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text(tiers, SLOTS))
    assert stretches(tmp_path, sentences=True) == [("rec.mp4", 1000, 2000, "ME THANK_YOU GO")]
    assert "has no times of its own" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("tiers", "why"),
    [
        ({'TIER_ID="Gloss"': [], 'TIER_ID="Translation"': [("t", "Come", 0, 1)]}, "only on 'Translation'"),
        ({'TIER_ID="Translation"': [("t", "Come", 0, 1)]}, "only on 'Translation'"),
        ({'TIER_ID="Gloss"': []}, "no annotations"),
        ({'TIER_ID="Gloss"': [("g", "GO", "gone", "")]}, "it needs 'gone'"),
        ({'TIER_ID="Gloss"': [("g", "GO", "g", "")]}, "circle"),
        ({'TIER_ID="Gloss"': [("g", "GO", 0, 9)]}, "it needs 'ts9'"),
        ({'TIER_ID="Gloss': []}, "no whole ELAN file"),
    ],
)
def test_a_file_that_cannot_be_used_is_skipped_by_name_and_the_rest_are_read(tiers, why, tmp_path):
    good = eaf_text({'TIER_ID="Gloss"': GLOSSES}, SLOTS)
    found = read(lay_out(tmp_path, "rec.mp4", bad_eaf=eaf_text(tiers, SLOTS), good_eaf=good))
    ((name, reason),) = found.reading.skipped
    assert [clip.gloss for clip in found.clips] == ["HOUSE", "BIG"] and name == "bad.eaf" and why in reason


def test_translations_are_not_taken_for_signs(tmp_path):
    lay_out(tmp_path, "rec.mp4", a_eaf=eaf_text({'TIER_ID="English"': [("t", "The house is big", 0, 1)]}, SLOTS))
    assert "are sentences" in refusal(tmp_path)
    lay_out(tmp_path, b_eaf=eaf_text({'TIER_ID="Signs"': GLOSSES}, SLOTS))
    assert "'English', 'Signs'. Name one with --tier" in refusal(tmp_path)


@pytest.mark.parametrize("video", ["rec.mp4", "converted/rec.mov", "talk.mp4"])
def test_the_time_origin_holds_for_a_video_that_was_converted_or_renamed(video, tmp_path):
    lay_out(tmp_path, video, "rec.wav", talk_eaf=eaf_text({'TIER_ID="g"': GLOSSES}, SLOTS, ["rec.mpg"], origin_ms=4000))
    assert stretches(tmp_path)[0] == (video.rpartition("/")[2], 5000, 6000, "HOUSE")


@pytest.mark.parametrize(("unit", "frame_ms"), [("PAL-frames", 40), ("NTSC-frames", 1001 / 30)])
def test_times_may_count_frames(unit, frame_ms, tmp_path):
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text({'TIER_ID="g"': GLOSSES}, [25, 50, 75, 100], unit=unit))
    assert stretches(tmp_path)[0][1:3] == pytest.approx((25 * frame_ms, 50 * frame_ms))


@pytest.mark.parametrize("tier", ["Gloss* S1", ["GlossL S1", "GlossR S1"]])
def test_a_tier_for_each_hand_gives_a_two_handed_sign_once(tier, tmp_path):
    tiers = {
        'TIER_ID="GlossR S1"': [("a", "ME", 0, 1), ("b", "HELP", 2, 4), ("c", "HELP", 6, 7)],
        'TIER_ID="GlossL S1"': [("d", "HELP", 3, 5), ("e", "GO", 7, 8)],
    }
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text(tiers, [0, 500, 1000, 1040, 1500, 1560, 1600, 2000, 2400]))
    expected = [(0, 500, "ME"), (1000, 1560, "HELP"), (1600, 2000, "HELP"), (2000, 2400, "GO")]
    assert [each[1:] for each in stretches(tmp_path, tier=tier)] == expected
    assert stretches(tmp_path, tier=tier, sentences=True)[0][3] == "ME HELP HELP GO"


def test_a_pattern_that_also_fits_a_tier_of_translations_is_refused(tmp_path):
    english = [("c", "house", "a", ""), ("d", "big", "b", "")]
    tiers = {'TIER_ID="Gloss"': GLOSSES, 'TIER_ID="Gloss English" PARENT_REF="Gloss"': english}
    lay_out(tmp_path, "rec.mp4", rec_eaf=eaf_text(tiers, SLOTS))
    assert "has several glosses: 'HOUSE', 'house'" in refusal(tmp_path, tier="Gloss*")
    assert len(stretches(tmp_path, tier="Gloss")) == 2


def test_elans_own_export_is_cut_from_the_video_that_its_file_links(tmp_path):
    media = ("s1.mp4", "s2.mp4")
    talk = dialogue(media=media, names=("Gloss S1", "Gloss S2")).replace('ORIGIN="0"', 'ORIGIN="500"')
    table = '"Begin Time - msec"\t"End Time - msec"\t"Gloss S2"\t"File"\n3000\t4000\t"BIG"\t"talk.eaf"\n'
    lay_out(tmp_path, *media, talk_eaf=talk, labels_csv=table)
    assert stretches(tmp_path) == [("s2.mp4", 3500, 4500, "BIG")]
