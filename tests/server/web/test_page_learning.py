"""Finding a sign, seeing it drawn, and practising it."""

import csv

import pytest
from playwright.sync_api import expect

from signserve_training.data.hands.corpus import read_folder, track_of
from tests.browsers import DRAWN, browse
from tests.page_signer import signing_at
from tests.servers import eventually, read_keypoint_file

SEARCHES = {
    "hi": "hi",
    "thanks": "thanks",
    "I": "me",
    "7": "7",
    "thank-you": "thank you",
    "dogs": "dog",
    "don\N{RIGHT SINGLE QUOTATION MARK}t": "don't want",
    "Babies": "baby",
    "z": "Z",
    "purpose": "purpose",
    "bookstore": "bookstore",
}


def look_for(page, text, found=None):
    page.get_by_label("Search").clear()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator("#shown")).to_have_text(found or text)


def test_a_word_is_found_as_people_type_it_and_next_goes_on(server):
    with browse(server.url) as page:
        page.locator("#first-signs").get_by_role("button", name="happy").click()
        for gloss in ("mother", "a lot", "about"):
            page.get_by_role("button", name="Next", exact=True).click()
            expect(page.locator("#shown")).to_have_text(gloss)
        for text, found in SEARCHES.items():
            look_for(page, text, found)
            expect(page.locator("#shown-note")).not_to_have_text("Loading…")
            assert "cruel" not in page.locator("#shown-note").text_content()


def test_a_slow_or_failed_demonstration_is_not_taken_for_the_last_one(server):
    held = []
    with browse(server.url) as page:
        expect(page.locator("#description")).to_contain_text("forehead")
        page.route("**/demonstration?*", lambda route: held.append(route), times=1)
        look_for(page, "M")
        expect(page.locator("#shown-note")).to_have_text("Loading…")
        assert not page.locator("#demonstration").evaluate(DRAWN) and not page.locator("#description").text_content()
        eventually(lambda: page.title() and held)
        held[0].abort()
        expect(page.locator("#shown-note")).to_contain_text("cannot be reached")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#description")).to_contain_text("thumb under three fingers")
        width = page.locator("#demonstration").bounding_box()["width"]
        page.get_by_label("Larger").check()
        assert page.locator("#demonstration").bounding_box()["width"] > 1.5 * width


# The shares of a drawing that have the palm's colour, the back's and the trail's; and whether its edge has any of them.
COLOURS = """async (glosses) => {
  const { Player } = await import("/web/player.js");
  const canvas = Object.assign(document.createElement("canvas"), { width: 200, height: 200 });
  const player = Object.assign(new Player(canvas), { paused: true });
  const found = {};
  for (const gloss of glosses) {
    player.play(await (await fetch(`/demonstration?gloss=${gloss}`)).json());
    const { data } = canvas.getContext("2d").getImageData(0, 0, 200, 200);
    const isNear = (colour, n) => colour.every((value, k) => Math.abs(data[4 * n + k] - value) < 20);
    const pixels = [[189, 247, 238], [53, 194, 176], [255, 143, 177]].map((colour) => [...Array(40000).keys()].filter((n) => isNear(colour, n)));
    const isAtEdge = (n) => [n % 200, Math.floor(n / 200)].some((at) => at < 2 || at > 197);
    found[gloss] = [...pixels.map(({ length }) => length / 40000), pixels.flat().some(isAtEdge)];
  }
  return found;
}"""  # noqa: E501


def test_a_hand_is_drawn_from_its_right_side_whole_and_with_its_path(server):
    with browse(server.url) as page:
        drawn = page.evaluate(COLOURS, [*"BGHJZSM", "pants", "and"])
    palm, back, trail, is_cut = ({gloss: each[n] for gloss, each in drawn.items()} for n in range(4))
    assert palm["B"] > 10 * back["B"] and all(back[letter] > 10 * palm[letter] for letter in "GH")
    assert back["M"] > 1.3 * back["S"]  # whose thumb covers the fingers
    assert {gloss for gloss in [*"BGHJZSM", "and"] if trail[gloss]} == {"J", "Z", "and"} and not any(is_cut.values())


@pytest.mark.slow
def test_a_verdict_clears_for_the_next_attempt_and_captions_go_on_after_a_pass(server):
    with signing_at(server) as (page, signer):
        look_for(page, "sister")
        signer.start("Practise it")
        signer.sign("brother")
        verdict = page.locator("#verdict")
        expect(verdict).to_contain_text("more like “brother”")
        stage, box = page.locator("#stage").bounding_box(), verdict.bounding_box()
        assert box["y"] + box["height"] < stage["y"] + stage["height"] / 4
        expect(page.get_by_role("log")).to_be_empty()
        page.wait_for_timeout(1500)
        signer.sign("sister", wait=False)
        expect(verdict).to_be_empty()
        expect(verdict).to_contain_text("Right!")
        signer.sign("family")
        expect(page.get_by_role("log")).to_contain_text("family")


@pytest.mark.slow
def test_j_z_and_a_number_are_practised_and_captioned_from_real_keypoints(server, data):
    letters = [clip for clip in read_folder(data / "home", None).letters if clip.split == "test"]
    real = {letter: track_of(next(clip for clip in letters if clip.gloss == letter)) for letter in "JZ"}
    with (data / "lessons/clips.csv").open() as file:
        (name,) = (row["clip"] for row in csv.DictReader(file) if row["glosses"] == "12")
    video = (data / f"lessons/videos/{name}.mp4").read_bytes()
    real["12"] = read_keypoint_file(server.http.post("/keypoints", content=video).content)
    with signing_at(server, "/?spelling=digits") as (page, signer):
        signer.start()
        signer.sign(real["12"])
        expect(page.locator("#transcript .spelled")).to_have_text(["12"])
        page.get_by_role("button", name="Practise it").click()
        for gloss, track in real.items():
            look_for(page, gloss)
            signer.sign(track, wait=False)
            expect(page.locator("#verdict")).to_have_text(f"Right!That was “{gloss}”.")
            signer.sign()
