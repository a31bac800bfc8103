"""The page keeps to what the server has, through reloads, outages and changes of key."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from signserve.api.routes.pages import WEB
from tests.browsers import PHONE, browse, sign_in
from tests.page_signer import signing_at
from tests.servers import serve


def start(page):
    page.get_by_role("button", name="Start the camera").click()


def port_of(server):
    return server.url.rsplit(":", 1)[1]


@pytest.mark.slow
def test_the_choice_is_in_the_address_and_an_unknown_name_is_said(server):
    with browse(server.url) as page:
        for name in ("wlasl300", ""):
            page.locator("#vocabulary").select_option(name)
            expect(page).to_have_url(f"{server.url}/?vocabulary={name}")
            page.reload()
            expect(page.locator("#sign-count")).to_contain_text("300 words" if name else "2,029 words")
        page.goto(f"{server.url}/?vocabulary=<b>gone")
        expect(page.locator("#notice")).to_contain_text("no vocabulary called “<b>gone” here. Showing “Everyday signs”")
        expect(page.locator("#vocabulary")).to_have_value("everyday")


@pytest.mark.slow
def test_it_recovers_when_its_first_request_fails(server, fake_camera):
    def prepare(page):
        page.route("**/models", lambda route: route.abort())

    with browse(server.url, *fake_camera, prepare=prepare) as page:
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        start(page)
        expect(page.locator("#status")).to_have_text("Connecting")
        page.unroute("**/models")
        expect(page.get_by_role("log")).to_contain_text("family")
        expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.slow
def test_a_server_that_is_full_goes_down_gains_a_key_and_changes_it(fake_camera, tmp_path):
    sockets = []

    def prepare(page):
        page.on("websocket", lambda socket: sockets.append(socket.url))

    with serve("--max-streams", 1) as first, browse(first.url, *fake_camera, prepare=prepare) as page:
        with first.stream():
            start(page)
            expect(page.get_by_role("alert")).to_contain_text("as many cameras as it can take")
        expect(page.locator("#status")).to_have_text("Live")
        first.process.kill()
        expect(page.get_by_role("alert")).to_contain_text(re.compile("was lost|cannot be reached"))
        page.locator("#vocabulary").select_option("wlasl100")
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        for key, reason in (("sesame", "This server is private"), ("barley", "The server's key has changed")):
            with serve("--api-key", key, "--data-dir", tmp_path, port=port_of(first)) as later:
                expect(page.locator(".sign-in")).to_contain_text(reason)
                expect(page.locator("#problem")).to_be_hidden()
                sign_in(page, "wrong")
                expect(page.get_by_text("That key or token is wrong")).to_be_visible()
                sign_in(page, key)
                expect(page.locator("#status")).to_have_text("Live")
                expect(page.locator("#problem")).to_be_hidden()
                expect(page.locator("#vocabulary")).to_have_value("wlasl100")
                assert "vocabulary=wlasl100" in sockets[-1] and key not in sockets[-1]
                assert any(entry.get("route") == "/tokens" for entry in later.entries())
                later.process.kill()
            expect(page.locator("#status")).not_to_have_text("Live")


@pytest.mark.slow
def test_the_captions_and_the_chosen_sign_outlast_a_reload_and_a_look_at_the_api(server):
    with signing_at(server) as (page, signer):
        page.locator("#spelling").select_option("off")
        signer.start()
        signer.sign("family")
        expect(page.locator("#transcript b")).to_have_text(["family"])
        page.get_by_role("button", name="water", exact=True).first.click()
        page.reload()
        page.get_by_role("link", name="API").click()
        page.get_by_role("link", name="Live page").click()
        expect(page.locator("#shown")).to_have_text("water")
        expect(page.locator("#spelling")).to_have_value("off")
        signer.start()
        signer.sign("book")
        expect(page.locator("#transcript p b")).to_have_text(["family", "book"])
        expect(page.locator("#transcript p")).to_have_count(2)


@pytest.mark.slow
def test_on_a_phone_trouble_is_in_view_wherever_the_page_is_scrolled_to(server):
    with signing_at(server, **PHONE) as (page, signer):
        signer.start()
        page.locator("#clip-title").scroll_into_view_if_needed()
        signer.is_cut_off = True
        expect(page.get_by_role("alert")).to_contain_text("was lost")
        for part in ("#problem", "#stop-here"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        signer.is_cut_off = False
        expect(page.locator("#trouble")).to_be_hidden()
        page.locator("#camera").evaluate("(e) => e.srcObject.getVideoTracks()[0].dispatchEvent(new Event('ended'))")
        expect(page.get_by_text("The camera stopped")).to_be_in_viewport(ratio=1)


@pytest.mark.slow
def test_stopping_says_so_if_the_server_has_stalled(server):
    with signing_at(server) as (page, signer):
        for is_cut_off in (False, True):
            signer.start()
            expect(page.locator("#trouble")).to_be_hidden()
            signer.is_cut_off = is_cut_off
            page.locator("#stop").click()
        expect(page.get_by_role("alert")).to_contain_text("your last signs may have no captions")


def test_a_token_practises_and_only_the_key_exports(tmp_path):
    key = {"Authorization": "Bearer sesame"}
    with serve("--api-key", "sesame", "--data-dir", tmp_path) as server:
        server.http.put("/vocabularies/mine", json={"glosses": ["family"]}, headers=key)
        with browse(f"{server.url}/?vocabulary=mine") as page:
            expect(page.locator(".sign-in")).to_be_visible()
            page.get_by_role("button", name="Watch a demonstration").click()
            expect(page.get_by_role("alert")).to_contain_text("Sign in first")
            sign_in(page, server.http.post("/tokens", headers=key).json()["token"])
            expect(page.locator("#shown-note")).to_contain_text("Copy it")
            expect(page.locator("#trouble")).to_be_hidden()
            page.get_by_role("button", name="Export").click()
            expect(page.locator("#teach-result")).to_contain_text("Your sign-in lets you sign and practise")
            page.reload()
            sign_in(page, "sesame")
            with page.expect_download() as download:
                page.get_by_role("button", name="Export").click()
            assert zipfile.ZipFile(download.value.path()).namelist() == ["vocabulary.json"]


def test_no_message_for_programmers_reaches_a_visitor():
    """Each error whose text names a method, a header or a flag has the page's own words, or cannot reach it."""
    reworded = set(re.findall(r"^  (\w+): ", (WEB / "messages.js").read_text(), re.MULTILINE))
    unreachable = {"bad_setting", "cannot_listen", "no_api_key", "no_file", "not_found", "vocabulary_exists"}
    sources = [path for folder in ("api", "service", "recognition") for path in (WEB.parent / folder).rglob("*.py")]
    for path in sources:
        for block in path.read_text().split("\n\n"):
            if re.search(r'"[^"\n]*(\b(PUT|POST|GET) |Authorization| --[a-z])', block):
                assert set(re.findall(r'SignserveError\(\s*"(\w+)"', block)) <= reworded | unreachable
