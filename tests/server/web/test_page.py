"""The page in a real Chromium, with a real clip for its camera."""

import re
import zipfile

from playwright.sync_api import expect

from tests.browsers import browse, camera_flags
from tests.servers import eventually, serve
from tests.videos import pictures_of

DRAWN = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
WATCH = "(e) => { shown = []; new MutationObserver(() => shown.push(e.textContent)).observe(e, {childList: true}) }"


def test_a_signer_at_the_camera_is_captioned_by_keyboard_alone(server, fake_camera):
    with browse(server.url, *fake_camera) as page:
        expect(page.get_by_label("Vocabulary", exact=False).first).to_have_value("everyday")
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        expect(page.get_by_role("button", name="Start the camera")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#transcript")).to_contain_text("family")
        expect(page.locator("#alternatives li")).to_have_count(5)
        expect(page.locator("#latency")).to_have_text(re.compile(r"\d+ ms"))
        expect(page.locator("#exit-layer")).to_have_text(re.compile(r"\d of \d"))
        assert page.locator("#skeleton").evaluate(DRAWN)
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text("Camera off")


def test_a_spelled_name_grows_on_the_page_and_joins_the_captions(server, data, tmp_path):
    pictures = pictures_of(data / "lessons/videos/sentence-16.mp4", 15)  # hello L-I-L-A
    with browse(server.url, *camera_flags(pictures + pictures[-1:] * 15, tmp_path)) as page:
        expect(page.get_by_label("Vocabulary").first).to_have_value("everyday")
        expect(page.locator("#spelling")).to_have_value("auto")
        page.locator("#caption").evaluate(WATCH)
        page.get_by_role("button", name="Start the camera").click()
        expect(page.locator("#transcript .spelled").filter(has_text=re.compile("^LILA$")).first).to_be_visible()
        expect(page.locator("#transcript")).to_contain_text("hello")
        assert "LIL" in page.evaluate("shown")
        with page.expect_websocket(lambda socket: "spelling=digits" in socket.url):
            page.locator("#spelling").select_option(label="Digits only")
        with page.expect_websocket(lambda socket: "spelling=only" in socket.url):
            page.locator("#spelling").select_option(label="Letters only")


def test_a_sign_taught_through_the_page_is_captioned_live(fake_camera, tmp_path):
    with serve("--data-dir", tmp_path) as server, browse(server.url, *fake_camera) as page:
        page.get_by_label("Its caption").fill("<b>my name")
        page.get_by_label("Beside the 566 signs").uncheck()
        # The camera starts with the countdown, so the recording begins in the rest before the sign.
        page.get_by_role("button", name="Record an example").click()
        expect(page.locator("#countdown")).to_have_text("Sign now")
        expect(page.locator("#replay")).to_be_visible()
        page.get_by_role("button", name="Keep").click()
        expect(page.locator("#teach-result")).to_contain_text("Taught “<b>my name”, with 1 example")
        expect(page.locator("#vocabulary")).to_have_value("my-signs")
        expect(page.locator("#transcript")).to_contain_text("<b>my name")
        page.get_by_role("button", name="Retake", include_hidden=True).wait_for(state="hidden")
        page.get_by_role("button", name="Delete example 1").click()
        expect(page.locator("#examples li")).to_have_count(0)
        assert server.http.get("/vocabularies/my-signs").json()["examples"] == []


def test_signs_are_searched_and_a_clip_is_read_on_a_phone(server, clip):
    with browse(server.url, viewport={"width": 360, "height": 700}, is_mobile=True) as page:
        expect(page.locator("#signs li")).to_have_count(566)
        page.locator("#clip").set_input_files(clip)
        expect(page.locator("#clip-result")).to_contain_text(": family")
        expect(page.locator("#player")).to_be_visible()
        page.locator("#player").evaluate("(video) => { video.pause(); video.currentTime = 1.3; }")
        shown = "(video) => video.textTracks[0].activeCues?.[0]?.text"
        eventually(lambda: page.locator("#player").evaluate(shown) == "family")
        page.locator("#clip").set_input_files({"name": "x.mp4", "mimeType": "video/mp4", "buffer": b"<html>"})
        expect(page.locator("#clip-result")).to_contain_text("a web page")
        page.locator("#vocabulary").select_option(label="All 2,001 signs")
        page.get_by_label("Search").fill("BOOKS")
        expect(page.locator("#signs li")).to_have_text(["bookshelf", "bookstore"])
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refused_camera_is_explained(server):
    with browse(server.url, "--use-fake-device-for-media-stream", "--deny-permission-prompts") as page:
        page.get_by_role("button", name="Start the camera").click()
        expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_a_lost_connection_is_explained_and_mended(fake_camera):
    with serve() as first, browse(first.url, *fake_camera) as page:
        page.get_by_role("button", name="Start the camera").click()
        expect(page.locator("#status")).to_have_text("Live")
        first.process.kill()
        expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
        with serve(port=first.url.rsplit(":", 1)[1]):
            expect(page.locator("#status")).to_have_text("Live")
            expect(page.get_by_role("alert")).to_be_hidden()


def test_the_reference_tries_a_route(server):
    with browse(server.url) as page:
        page.get_by_role("link", name="API").click()
        route = page.locator("details", has_text="/healthz")
        route.locator("summary").click()
        route.get_by_role("button", name="Send").click()
        expect(route.locator("pre")).to_contain_text('"status": "ok"')


def test_the_page_asks_for_the_key_and_streams_with_a_token(fake_camera, tmp_path):
    with serve("--api-key", "sesame", "--data-dir", tmp_path) as server, browse(server.url, *fake_camera) as page:
        server.http.put("/vocabularies/mine", json={"glosses": ["family"]}, headers={"Authorization": "Bearer sesame"})
        for key in ("wrong", "sesame"):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            if key == "wrong":
                expect(page.get_by_text("That key or token is wrong")).to_be_visible()
        page.get_by_role("button", name="Start the camera").click()
        expect(page.locator("#transcript")).to_contain_text("family")
        assert any(entry.get("route") == "/tokens" for entry in server.entries())
        page.locator("#vocabulary").select_option("mine")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert zipfile.ZipFile(download.value.path()).namelist() == ["vocabulary.json"]


def test_the_pages_policy_stops_a_script_that_is_not_its_own(server):
    with browse(server.url) as page:
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
        assert page.evaluate("typeof ran") == "undefined"
