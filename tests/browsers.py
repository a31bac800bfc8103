"""A real Chromium, with a real clip for its camera."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

import httpx
from playwright.sync_api import expect, sync_playwright

from tests.servers import eventually, free_port
from tests.videos import encode

expect.set_options(timeout=40_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True}
DRAWN = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


def chromium():
    """None leaves it to Playwright's own."""
    names = [os.environ.get("SIGNSERVE_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def browse(url, *flags, server_url=None, prepare=None, **options):
    allowed = (urljoin(url, "/"), server_url or url, "blob:")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=[*QUIET, *flags])
        context, faults = browser.new_context(**{"reduced_motion": "reduce", **options}), []
        page = context.new_page()
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "request",
            lambda request: request.url.startswith(allowed) or faults.append(request.url),
        )
        if prepare:
            prepare(page)
        page.goto(url)
        yield page
        assert not faults


@contextmanager
def background_tab(url, *flags, once):
    """Hides the page when its title is `once`, and gives a function for its title. Playwright keeps its pages shown."""
    with sync_playwright() as playwright:
        program = chromium() or playwright.chromium.executable_path
    port = free_port()
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        own = ["--headless", "--no-sandbox", f"--remote-debugging-port={port}", f"--user-data-dir={profile}"]
        own += ["--disable-renderer-backgrounding"]  # or the other tests starve it; its timers are still slowed
        with (
            subprocess.Popen([program, *own, *QUIET, *flags, url], stderr=subprocess.DEVNULL) as browser,
            httpx.Client(base_url=f"http://127.0.0.1:{port}/json", trust_env=False) as tabs,
        ):

            def title():
                with suppress(httpx.TransportError):
                    return next((tab["title"] for tab in tabs.get("list").json() if tab["url"] == url), None)

            try:
                eventually(lambda: title() == once)
                tabs.put("new?about:blank").raise_for_status()
                yield title
            finally:
                browser.terminate()


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name, exact=True).click()
    return download.value.suggested_filename, download.value.path().read_text()


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def camera_flags(pictures, folder):
    """Chromium's flags for a camera that repeats the pictures."""
    (path := folder / "clip.y4m").write_bytes(encode(pictures, 15, "yuv4mpegpipe", "wrapped_avframe"))
    return (
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={path}",
    )
