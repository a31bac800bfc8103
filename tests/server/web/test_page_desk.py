"""The front desk: a grammar at work on the page."""

import json

import pytest
from playwright.sync_api import expect

from tests.browsers import browse
from tests.page_signer import signing_at

# What the server makes of the drawn signer's way to sign each listed phrase, and what the page says it means.
ALL_MATCHED = """async () => {
  const [{ phraseFile }, { phrasesOf }, { state }, { match }] = await Promise.all(
    ["desk", "phrases", "state", "client"].map((name) => import(`/web/${name}.js`)));
  const pairs = [];
  for (const way of phrasesOf(state.grammar).flatMap(({ ways }) => ways)) {
    const answer = await match(location.href, new Blob([JSON.stringify(await phraseFile(way))]), state.grammar);
    pairs.push([answer.match?.text, way.text]);
  }
  return pairs;
}"""


def use_grammar(page, text):
    page.locator("#grammar-editor").evaluate("(editor) => editor.open = true")
    page.locator("#grammar").fill(text if isinstance(text, str) else json.dumps(text))
    page.get_by_role("button", name="Use this grammar").click()


@pytest.mark.slow
def test_each_listed_phrase_is_drawn_so_that_the_desk_understands_it(server):
    with browse(server.url) as page:
        page.get_by_role("button", name="Front desk").click()
        page.get_by_role("button", name="name SARAH").click()
        expect(page.locator("#shown")).to_have_text("My name is SARAH.")
        page.get_by_role("button", name="Watch a demonstration").click()
        said = ["Demonstration My name is SARAH.", "Desk Thank you, SARAH. You are checked in."]
        expect(page.locator("#conversation p")).to_have_text(said)
        got, meant = zip(*page.evaluate(ALL_MATCHED), strict=True)
        assert got == meant and len(got) == page.locator("#phrases button").count() > 15
        page.get_by_role("button", name="Signs", exact=True).click()
        expect(page.locator("#shown")).to_have_text("hello")
        expect(page.locator("#transcript")).to_be_empty()


@pytest.mark.slow
def test_a_visitor_is_answered_or_asked_what_they_meant(server):
    with signing_at(server, "/?scene=desk") as (page, signer):
        lines = page.locator("#conversation p")
        signer.start()
        signer.sign("me", "want", "water")
        expect(lines.first).to_have_text("You I would like some water.")
        signer.sign("need")
        expect(lines.last).to_contain_text("Did you mean…?")
        lines.last.get_by_role("button", name="I need the doctor, please.").click()
        expect(lines.last).to_have_text("Desk I will call the doctor for you.")
        signer.sign("airplane")
        expect(lines.last).to_contain_text("did not follow")


@pytest.mark.slow
def test_a_developer_edits_the_grammar(server):
    grammar = {
        "phrases": [{"signs": "[please] (want|need) {pet:animal}", "text": "<b>{animal}"}, "thank you LEO 120"],
        "lists": {"pet": ["cat", "dog"]},
    }
    with signing_at(server, "/?scene=desk") as (page, signer):
        signer.start()
        for text, fault in (("{", "not JSON"), ({"phrases": ["want cofee"]}, "Did you mean 'coffee'")):
            use_grammar(page, text)
            expect(page.locator("#grammar-result")).to_contain_text(fault)
            expect(page.locator("#phrases")).to_contain_text("name SARAH")
        use_grammar(page, grammar)
        listed = ["want cat", "want dog", "need cat", "need dog", "thank you LEO 120"]
        expect(page.locator("#phrases button")).to_have_text(listed)
        expect(page.locator("#status")).to_have_text("Live")
        signer.sign("want", "dog")
        expect(page.locator("#conversation p")).to_have_text(["You <b>dog"])
        got, meant = zip(*page.evaluate(ALL_MATCHED), strict=True)
        assert got == meant
        page.reload()
        expect(page.locator("#phrases button")).to_have_text(listed)
