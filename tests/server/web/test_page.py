"""A visit to the page: watching, practising, signing, searching, and captioning a video."""

import json
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests import made_up
from tests.browsers import DRAWN, PHONE, browse, camera_flags, saved
from tests.page_signer import signing_at
from tests.servers import eventually, keypoint_file
from tests.videos import encode, pictures_of

PICTURE = "(canvas) => canvas.toDataURL()"
WATCH = "(e) => { shown = []; new MutationObserver(() => shown.push(e.textContent)).observe(e, {childList: true}) }"


def cue_pixels(page):
    """The size of the caption that a video shows, which only the browser's own tools can see."""
    tools = page.context.new_cdp_session(page)
    for domain in ("DOM", "CSS"):
        tools.send(f"{domain}.enable")
    nodes = tools.send("DOM.getFlattenedDocument", {"depth": -1, "pierce": True})["nodes"]
    cue = next(node for node in nodes if "cue" in node.get("attributes", ()))
    styles = tools.send("CSS.getComputedStyleForNode", {"nodeId": cue["nodeId"]})["computedStyle"]
    return next(float(style["value"].removesuffix("px")) for style in styles if style["name"] == "font-size")


def tab_to(page, name):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id || document.activeElement.textContent") == name:
            return
    pytest.fail(f"the Tab key never reaches {name}")


@pytest.mark.slow
def test_a_first_visit_with_no_camera(server):
    with browse(server.url, permissions=["clipboard-read", "clipboard-write"], reduced_motion="no-preference") as page:
        expect(page.get_by_role("heading", level=1)).to_contain_text("American Sign Language")
        expect(page.locator("#vocabulary :checked")).to_have_text("Everyday signs (566 words)")
        expect(page.locator("#vocabulary")).to_contain_text("Small dictionary (100 words)")
        expect(page.locator("#spelling")).to_have_value("auto")
        expect(page.locator("#shown")).to_have_text("hello")
        eventually(lambda: page.locator("#demonstration").evaluate(DRAWN))
        first = page.locator("#demonstration").evaluate(PICTURE)
        eventually(lambda: page.locator("#demonstration").evaluate(PICTURE) != first)
        page.get_by_role("button", name="Start the camera").click()
        expect(page.get_by_role("alert")).to_contain_text("camera")
        with page.expect_websocket(lambda socket: "vocabulary=everyday" in socket.url):
            page.get_by_role("button", name="Watch a demonstration").click()
        expect(page.locator("#prompt")).to_contain_text("Demonstration")
        expect(page.locator("#status")).to_have_text("Camera off")
        expect(page.get_by_role("log")).to_contain_text("Demonstration: hello")
        name, text = saved(page, "Save")
        assert name == "captions.txt" and all(line.startswith("Demonstration: ") for line in text.splitlines())
        assert page.locator("#transcript b").all_text_contents() == ["hello", "friend", "want", "coffee"]
        page.get_by_role("button", name="Copy").click()
        expect(page.locator("#copied")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == text


@pytest.mark.slow
def test_a_sign_is_practised_right_and_then_wrong_by_keyboard_alone(server, fake_camera):
    with browse(server.url, *fake_camera) as page:

        def look_for(word):
            tab_to(page, "search")
            page.keyboard.type(word)
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            expect(page.locator("#shown")).to_have_text(word)

        expect(page.locator("#shown")).to_have_text("hello")
        look_for("family")
        tab_to(page, "practise")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_have_text("Right!That was “family”.")
        look_for("mother")
        expect(page.locator("#prompt")).to_contain_text("Sign “mother”")
        expect(page.locator("#verdict")).to_contain_text("Not quiteThat was more like “family”.")
        tab_to(page, "A")
        for key in ("ArrowRight", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#prompt")).to_have_text("Hold up “C”.")
        expect(page.locator("#verdict")).to_contain_text("Not ")


def test_a_signer_at_the_camera_is_captioned_by_keyboard_alone(server, fake_camera):
    with browse(server.url, *fake_camera) as page:
        tab_to(page, "start")
        page.keyboard.press("Enter")
        expect(page.get_by_role("log")).to_contain_text("family")
        expect(page.locator("#alternatives li")).to_have_count(5)
        expect(page.locator("#latency")).to_have_text(re.compile(r"\d+ ms"))
        expect(page.locator("#exit-layer")).to_have_text(re.compile(r"\d of \d"))
        assert page.locator("#skeleton").evaluate(DRAWN)
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text("Camera off")
        expect(page.locator("#start")).to_be_focused()


ENDED_AT_A_PARTIAL = """(how) => new Promise((done) => {
  const [caption, camera] = ["caption", "camera"].map((id) => document.getElementById(id));
  new MutationObserver((_, observer) => {
    if (!caption.matches(".partial") || caption.textContent !== "family") return;
    observer.disconnect();
    const before = document.querySelectorAll("#transcript b").length;
    if (how === "stop") document.getElementById("stop").click();
    else camera.srcObject.getVideoTracks()[0].dispatchEvent(new Event("ended"));
    done(before);
  }).observe(caption, { childList: true });
})"""


@pytest.mark.parametrize("how", ["stop", "unplug"])
@pytest.mark.slow
def test_the_sign_that_shows_when_the_camera_stops_joins_the_captions(server, how):
    with signing_at(server, "/?spelling=off") as (page, signer):
        signer.start()
        signer.sign("family", wait=False)
        before = page.evaluate(ENDED_AT_A_PARTIAL, how)
        expect(page.locator("#transcript b")).to_have_text(["family"] * (before + 1))
        expect(page.locator("#status")).to_have_text("Camera off")


@pytest.mark.slow
def test_a_spelled_name_grows_on_the_page_and_joins_the_captions(server, data, tmp_path):
    pictures = pictures_of(data / "lessons/videos/sentence-16.mp4", 15)  # hello L-I-L-A
    with browse(server.url, *camera_flags(pictures + pictures[-1:] * 15, tmp_path)) as page:
        page.locator("#caption").evaluate(WATCH)
        page.get_by_role("button", name="Start the camera").click()
        expect(page.locator("#transcript .spelled").filter(has_text=re.compile("^LILA$")).first).to_be_visible()
        expect(page.get_by_role("log")).to_contain_text("hello")
        spelled = [text for text in page.evaluate("shown") if text.isupper()]  # guesses vary with the frames caught
        assert any(later.startswith(earlier) and later != earlier for earlier, later in pairwise(spelled))
        for label, option in (("Numbers only", "spelling=digits"), ("Letters only", "spelling=only")):
            with page.expect_websocket(lambda socket, option=option: option in socket.url):
                page.locator("#spelling").select_option(label=label)


HEARD = """async (messages) => {
  const { heard } = await import("/web/live.js");
  for (const [type, start_ms, gloss, ...also] of messages) {
    const detail = { type, gloss, also, alternatives: [], start_ms, end_ms: start_ms + 900, source: "camera" };
    heard.dispatchEvent(new CustomEvent(type, { detail }));
  }
}"""


def test_captions_read_as_phrases_with_their_doubts_set_aside(server):
    with browse(server.url) as page:
        expect(page.locator("#shown")).to_have_text("hello")
        page.evaluate(
            HEARD, [["final", 0, "mother", "mom"], ["unknown", 1000], ["final", 2500, "<i>"], ["unknown", 9000]]
        )
        lines = ["mother (or mom) (unknown sign) <i>", "(unknown sign)"]
        expect(page.locator("#transcript p")).to_have_text(lines)
        assert saved(page, "Save")[1].splitlines() == lines


def test_a_search_finds_synonyms_and_signs_in_other_vocabularies(server):
    with browse(f"{server.url}/?vocabulary=wlasl100") as page:
        page.get_by_label("Search").fill("MOM")
        expect(page.locator("#signs li")).to_have_text(["mother as in “mom”"])
        page.get_by_label("Search").fill("bookstore")
        expect(page.locator("#sign-count")).to_have_text("None of 100 words")
        page.get_by_role("button", name="Switch to All signs for bookstore").click()
        expect(page.locator("#vocabulary :checked")).to_have_text("All signs (2,029 words)")
        expect(page.locator("#shown")).to_have_text("bookstore")
        page.get_by_label("Search").fill("two")
        page.locator("#signs button").first.click()
        expect(page.locator("#shown-note")).to_contain_text("no drawing of this sign")


@pytest.mark.slow
def test_a_video_is_captioned_on_a_phone_and_saved_in_each_format(server, clip):
    with browse(server.url, **PHONE) as page:
        expect(page.locator("#signs li")).to_have_count(566)
        page.locator("#clip").set_input_files(clip)
        expect(page.locator("#clip-result")).to_contain_text(": family")
        expect(page.locator("#player")).to_be_visible()
        page.locator("#player").evaluate("(video) => { video.pause(); video.currentTime = 1.3; }")
        shown = "(video) => video.textTracks[0].activeCues?.[0]?.text"
        eventually(lambda: page.locator("#player").evaluate(shown) == "family")
        assert cue_pixels(page) >= 18
        starts = {"WebVTT": ("vtt", "WEBVTT"), "SRT": ("srt", "1"), "ELAN": ("eaf", "<?xml"), "Text": ("txt", "family")}
        for title, (ending, start) in starts.items():
            name, text = saved(page, f"Save as {title}")
            assert name == f"{clip.stem}.{ending}" and text.startswith(start) and "family" in text
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for content, result in ((keypoint_file(made_up.track("rest")), "no hands"), (b"<html>", "a web page")):
            page.locator("#clip").set_input_files({"name": "x.json", "mimeType": "text/plain", "buffer": content})
            expect(page.locator("#clip-result")).to_contain_text(result)
            expect(page.locator("#save-captions, #clip-note")).to_have_text(["", ""])


@pytest.mark.slow
def test_a_video_that_the_browser_cannot_play_gets_a_note_and_its_captions(server, clip):
    pictures = pictures_of(clip, 15)
    with browse(server.url) as page:
        for name, container, codec in (("a.avi", "avi", "mpeg4"), ("b.mp4", "mp4", "libx265")):
            content = encode(pictures, 15, container, codec, sound=container == "mp4")
            page.locator("#clip").set_input_files({"name": name, "mimeType": "video/mp4", "buffer": content})
            expect(page.locator("#clip-result")).to_have_text(f"{name}: family")
            expect(page.locator("#clip-note")).to_contain_text("cannot play this kind of video")
            expect(page.locator("#player")).to_be_hidden()


def test_a_refused_camera_is_explained(server):
    with browse(server.url, "--use-fake-device-for-media-stream", "--deny-permission-prompts") as page:
        page.get_by_role("button", name="Practise it").click()
        expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_the_pages_policy_stops_a_script_that_is_not_its_own(server):
    with browse(server.url) as page:
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
        assert page.evaluate("typeof ran") == "undefined"


@pytest.mark.parametrize("options", [{}, {**PHONE, "color_scheme": "dark"}], ids=["wide", "dark phone"])
@pytest.mark.slow
def test_axe_finds_no_fault(server, modules, fake_camera, options):
    server.http.put("/vocabularies/axe", json={"glosses": ["book"]})
    for kind in ("wave", "tap"):
        server.http.post("/vocabularies/axe/examples?gloss=mine", content=keypoint_file(made_up.track(kind)))

    def faults():
        page.evaluate((modules / "axe-core/axe.min.js").read_text())
        found = page.evaluate("axe.run()")["violations"]
        return json.dumps([[each["id"], each["nodes"][0]["html"][:150]] for each in found])

    with browse(f"{server.url}/?vocabulary=axe", *fake_camera, **options) as page:
        expect(page.locator("#examples li")).to_have_count(2)
        assert faults() == "[]"
        page.get_by_role("button", name="Practise it").click()
        expect(page.locator("#verdict")).to_contain_text("Not ")
        assert faults() == "[]"
        page.get_by_role("button", name="Done").click()
        page.locator("#transcript button").first.click()
        assert faults() == "[]"
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Front desk").click()
        page.get_by_text("Edit the grammar").click()
        expect(page.locator("#conversation p").first).to_be_visible()
        assert faults() == "[]"
        page.goto(f"{server.url}/docs")
        page.locator("#routes summary").first.click()
        assert faults() == "[]"
    server.http.delete("/vocabularies/axe")
