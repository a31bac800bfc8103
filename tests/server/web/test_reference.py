"""The API's reference, at /docs."""

import json

import pytest
from playwright.sync_api import expect

from tests.browsers import browse, sign_in
from tests.servers import serve


def opened(page, path):
    route = page.locator("#routes details", has=page.locator("summary", has_text=path)).first
    route.locator("summary").click()
    return route


def test_it_tries_a_route_with_a_list_of_glosses_or_a_grammar(server):
    shown = server.http.get("/demonstration?gloss=water").content
    with browse(server.url) as page:
        page.get_by_role("link", name="API").click()
        predict, match = opened(page, "POST/predict"), opened(page, "POST/match")
        predict.get_by_role("button", name="Add another of glosses").click()
        for box, gloss in zip(predict.locator("[name=glosses]").all(), ("book", "water"), strict=True):
            box.fill(gloss)
        for route in (predict, match):
            route.locator("[name=file]").set_input_files({"name": "a.json", "mimeType": "text/plain", "buffer": shown})
            route.get_by_role("button", name="Send").click()
            expect(route.locator("pre")).to_contain_text("200 OK")
        answer = json.loads(predict.locator("pre").text_content().split("\n", 1)[1])
        assert [guess["gloss"] for guess in answer["predictions"]] == ["water", "book"]
        expect(match.locator("pre")).to_contain_text('"text": "want water"')


@pytest.mark.slow
def test_it_asks_again_when_a_token_has_expired():
    with serve("--api-key", "sesame", "--token-seconds", 1) as server, browse(f"{server.url}/docs") as page:
        expect(page.locator(".sign-in")).to_be_visible()
        page.route("**/models", lambda route: route.continue_(headers={"Authorization": "Bearer sesame"}))
        sign_in(page, server.http.post("/tokens", headers={"Authorization": "Bearer sesame"}).json()["token"])
        route = opened(page, "GET/vocabularies")
        page.wait_for_timeout(2100)
        route.get_by_role("button", name="Send").click()
        expect(page.get_by_role("alert")).to_have_text("The token has expired.")
        sign_in(page, "sesame")
        expect(route.locator("pre")).to_contain_text("200 OK")
