"""The page in a real Chromium, with a real clip for its camera."""

import os
import re
import shutil
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import eventually, serve, web_server
from tests.videos import encode, pictures_of

expect.set_options(timeout=40_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DRAWN = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
WATCH = "(e) => { shown = []; new MutationObserver(() => shown.push(e.textContent)).observe(e, {childList: true}) }"


@contextmanager
def browse(url, *flags, server_url=None, **options):
    names = [os.environ.get("SIGNSERVE_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, names)), None), args=[*QUIET, *flags]
        )
        page, faults = browser.new_page(**options), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: request.url.startswith((url, server_url or url, "blob:")) or faults.append(request.url),
        )
        page.goto(url)
        yield page
        assert not faults


@pytest.fixture(scope="module")
def fake_camera(clip, tmp_path_factory):
    """It repeats the clip every 3.4 s, so that a recording holds it once."""
    pictures = pictures_of(clip, 15)
    return camera_flags((pictures[:1] * 51 + pictures)[-51:], tmp_path_factory.mktemp("camera"))


def camera_flags(pictures, folder):
    """Chromium's flags for a camera that repeats the pictures."""
    (path := folder / "clip.y4m").write_bytes(encode(pictures, 15, "yuv4mpegpipe", "wrapped_avframe"))
    return (
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={path}",
    )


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


def test_another_site_imports_the_client_as_the_example_does(fake_camera, tmp_path):
    example = (Path(__file__).parents[3] / "examples/live.html").read_text()
    with (
        web_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site,
        serve("--allow-origin", site) as server,
    ):
        (tmp_path / "index.html").write_text(example.replace("http://127.0.0.1:8000", server.url))
        with browse(site, *fake_camera, server_url=server.url) as page:
            expect(page.locator("p")).to_contain_text("family")


TRACKED = """async ([frames, options]) => {
  const { CaptionStream } = await import("/web/client.js");
  const video = { videoWidth: frames[0].width, videoHeight: frames[0].height };
  const tracker = async () => {
    const { pose, left_hand, right_hand } = frames.shift();
    return { pose: pose.map(([x, y]) => ({ x, y })), left_hand, right_hand };
  };
  const stream = new CaptionStream(location.href, video, { ...options, tracker });
  const said = [];
  stream.addEventListener("final", ({ detail }) => said.push(detail.gloss));
  return new Promise((done) => stream.addEventListener("error", ({ detail }) => done([...said, detail.code])));
}"""


@pytest.mark.parametrize("options", [{"vocabulary": "wlasl100"}, {"glosses": ["book", "family", "walk"]}])
def test_the_client_packs_what_a_tracker_gives_and_reports_its_failure(server, clip, options):
    document = server.http.post("/keypoints", content=clip.read_bytes()).json()
    frames = document.pop("frames")
    with browse(server.url) as page:
        sent = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda message: sent.append(message)))
        said = page.evaluate(TRACKED, [[document | frame for frame in frames + frames[-1:] * 15], options])
    assert said == ["family", "tracker_failed"] and {(message[0], len(message)) for message in sent} == {(2, 1217)}
