"""Teaching through the page, and looking after what was taught."""

import re
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from signserve.client import Client
from tests import made_up
from tests.browsers import browse, camera_flags
from tests.page_signer import signing_at
from tests.servers import eventually, exported_vocabulary, keypoint_file, serve
from tests.videos import empty_room

QUICK_COUNTDOWN = "const slow = setTimeout; setTimeout = (work, ms) => slow(work, ms === 1000 ? 100 : ms);"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("taught")


@pytest.fixture(scope="module")
def own_server(folder):
    with serve("--data-dir", folder) as running:
        yield running


@pytest.fixture
def server(own_server):
    yield own_server
    for name in taught(own_server):
        own_server.http.delete(f"/vocabularies/{name}")


def taught(server):
    """Each taught vocabulary's examples' glosses."""
    listed = server.http.get("/vocabularies").json()["vocabularies"]
    own = (server.http.get(f"/vocabularies/{each['name']}").json() for each in listed if not each["read_only"])
    return {each["name"]: [example["gloss"] for example in each["examples"]] for each in own if "name" in each}


def teach(server, *examples, glosses=()):
    server.http.put("/vocabularies/mine", json={"glosses": list(glosses)})
    return [
        server.http.post(
            f"/vocabularies/mine/examples?gloss={gloss}", content=keypoint_file(made_up.track(kind, 1000 + 10 * take))
        ).json()["id"]
        for take, (gloss, kind) in enumerate(examples)
    ]


@contextmanager
def visit(server, *flags, address="/?vocabulary=mine", **options):
    prepare = lambda page: page.add_init_script(QUICK_COUNTDOWN)  # noqa: E731
    with browse(server.url + address, *flags, prepare=prepare, **options) as page:
        expect(page.locator("#sign-count")).to_contain_text("word")
        yield page


def record(page, gloss):
    page.get_by_label("Its caption").fill(gloss)
    page.get_by_role("button", name="Record an example").click()
    expect(page.locator("#replay")).to_be_visible()


@pytest.mark.slow
def test_a_sign_taught_through_the_page_is_captioned_live_and_is_there_after_a_reload(server, fake_camera):
    with browse(server.url, *fake_camera) as page:
        page.get_by_label("Beside the 566 words").uncheck()
        record(page, "<b>Zoë")  # the camera starts with the countdown, so it begins in the rest before the sign
        page.get_by_role("button", name="Keep", exact=True).click()
        expect(page.locator("#teach-result")).to_contain_text("Taught “<b>Zoë”, with 1 example")
        expect(page.get_by_role("log")).to_contain_text("<b>Zoë")
        page.reload()
        expect(page.locator("#vocabulary :checked")).to_have_text("my-signs (1 word)")
        expect(page.locator("#shown")).to_have_text("<b>Zoë")
        expect(page).to_have_url(f"{server.url}/?vocabulary=my-signs")
        later = page.context.new_page()
        later.goto(server.url)
        expect(later.locator("#vocabulary")).to_have_value("my-signs")


@pytest.mark.parametrize("is_refused", [False, True])
@pytest.mark.slow
def test_an_example_is_not_lost_to_the_next_recording(server, fake_camera, is_refused):
    held = []
    with visit(server, *fake_camera, address="/", viewport={"width": 1280, "height": 800}) as page:
        keep = page.get_by_role("button", name="Keep", exact=True)
        record(page, "first")
        for each in (keep, page.get_by_role("button", name="Retake")):
            expect(each).to_be_in_viewport(ratio=1)
        page.route("**/keypoints", lambda route: held.append(route), times=1)
        keep.click()
        eventually(lambda: page.title() and held)
        record(page, "second")
        held[0].abort() if is_refused else held[0].continue_()
        expect(page.locator("#teach-result")).to_contain_text("offered again" if is_refused else "Taught “first”")
        keep.click()
        if is_refused:
            expect(page.get_by_label("Its caption")).to_have_value("first")
            keep.click()
        expect(page.locator("#examples b")).to_have_count(2)
    assert sorted(taught(server)["my-signs"]) == ["first", "second"]


@pytest.mark.slow
def test_a_caption_or_an_unknown_sign_is_corrected_and_then_captioned_so(server):
    with signing_at(server) as (page, signer):
        words = page.locator("#transcript button")
        signer.start()
        signer.sign("family")
        words.first.click()
        expect(page.get_by_role("dialog")).to_contain_text("stored on the server, in “my-everyday”")
        chosen = page.locator("#right-words button").first.text_content()
        page.locator("#right-words button").first.click()
        expect(page.locator("#corrected")).to_contain_text(f"learnt how you sign “{chosen}”")
        words.first.click()
        page.get_by_label("Or type the word").fill("<i>kin")
        page.keyboard.press("Enter")
        expect(page.locator("#corrected")).to_contain_text("“<i>kin”")
        assert taught(server) == {"my-everyday": ["<i>kin"]}
        expect(page.locator("#status")).to_have_text("Live")
        signer.sign("family", "giraffe", "book")
        expect(words).to_have_text(["<i>kin", "<i>kin", "(unknown sign)", "book"])
        page.locator("#stop").click()
        words.nth(2).click()
        page.get_by_label("Or type the word").fill("giraffe")
        page.keyboard.press("Enter")
        expect(page.locator("#corrected")).to_contain_text("“giraffe”")
        page.reload()
        words.nth(2).click()
        expect(page.get_by_role("dialog")).to_contain_text("The server learns nothing")
    assert taught(server) == {"my-everyday": ["<i>kin", "giraffe"]}


@pytest.mark.slow
def test_a_caption_in_another_case_joins_the_sign(server, fake_camera):
    teach(server, ("Zoë", "wave"))
    with visit(server, *fake_camera) as page:
        record(page, "zoe\N{COMBINING DIAERESIS} ")
        page.get_by_role("button", name="Keep", exact=True).click()
        expect(page.locator("#teach-result")).to_contain_text("Taught “Zoë”, with 2 examples")
    assert taught(server) == {"mine": ["Zoë", "Zoë"]}


@pytest.mark.parametrize(("button", "during"), [("Discard", "**/examples?*"), ("Retake", "**/keypoints")])
@pytest.mark.slow
def test_an_example_that_is_given_up_while_it_is_learnt_is_not_stored(server, fake_camera, button, during):
    held = []
    with visit(server, *fake_camera, address="/") as page:
        record(page, "mistake")
        page.route(during, lambda route: held.append(route))
        page.get_by_role("button", name="Keep", exact=True).click()
        eventually(lambda: page.title() and held)
        expect(page.locator("#teach-result")).to_have_text("Learning…")
        page.get_by_role("button", name=button).click()
        with page.expect_response(during) as answered:
            held[0].continue_()
        assert answered.value.ok
        if button == "Retake":
            expect(page.locator("#replay")).to_be_visible()
        eventually(lambda: page.title() and taught(server) == {})


@pytest.mark.slow
def test_on_a_phone_the_instruction_and_a_large_picture_are_in_view_and_a_refusal_leaves_nothing(server, tmp_path):
    portrait = camera_flags([np.rot90(picture) for picture in empty_room()], tmp_path)
    with visit(server, *portrait, address="/", viewport={"width": 360, "height": 700}, is_mobile=True) as page:
        page.get_by_label("Its caption").fill("nobody")
        page.get_by_role("button", name="Record an example").click()
        expect(page.locator("#countdown")).to_have_text("Sign now")
        for part in ("#prompt", "#camera"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.98)
        expect(page.locator("#prompt")).to_contain_text("Start with your hands down")
        assert page.locator("#camera").bounding_box()["height"] > 440
        page.get_by_role("button", name="Keep", exact=True).click()
        expect(page.locator("#teach-result")).to_contain_text("Nobody was in view")
    assert taught(server) == {}


@pytest.mark.slow
def test_another_tab_catches_up_and_does_not_make_a_deleted_vocabulary_again(server, fake_camera):
    teach(server, ("one", "wave"), ("two", "tap"), ("three", "circle"))
    with visit(server, *fake_camera) as page:
        other = page.context.new_page()
        other.goto(page.url)
        other.get_by_role("button", name=re.compile("Delete example .* of one")).click()
        expect(page.locator("#examples b")).to_have_text(["two", "three"])
        other.close()
        server.http.delete(
            f"/vocabularies/mine/examples/{server.http.get('/vocabularies/mine').json()['examples'][0]['id']}"
        )
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#examples b")).to_have_text(["three"])
        record(page, "four")
        server.http.delete("/vocabularies/mine")
        page.get_by_role("button", name="Keep", exact=True).click()
        expect(page.locator("#teach-result")).to_have_text("That vocabulary is no longer here.")
        expect(page.locator("#notice")).to_contain_text("“mine” is no longer here")
        expect(page.locator("#examples")).to_be_empty()
        expect(page.locator("#replay")).to_be_visible()
    assert taught(server) == {}


def test_a_double_click_deletes_one_example_and_that_can_be_undone(server):
    teach(server, *[("hi", "wave")] * 3)
    with visit(server) as page:
        labels = page.locator("#examples li > span").all_text_contents()
        page.get_by_role("button", name="Delete example").first.dblclick(delay=150)
        expect(page.locator("#examples li > span")).to_have_text(labels[1:])
        assert taught(server) == {"mine": ["hi"] * 2}
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#examples li")).to_have_count(3)
    assert taught(server) == {"mine": ["hi"] * 3}


def test_bad_examples_are_shown_and_replayed_and_any_sign_can_go(server, folder):
    *_, odd, damaged = teach(server, ("hi", "wave"), ("hi", "wave"), ("hi", "tap"), ("bye", "circle"), glosses=["book"])
    (folder / f"vocabularies/mine/examples/{damaged}.json").write_text("{")
    with visit(server) as page:
        expect(page.locator("#examples li", has_text="unlike the sign's others")).to_contain_text(odd[-4:])
        page.get_by_role("button", name=f"Replay example {odd[-4:]} of hi").click()
        expect(page.get_by_role("img", name=f"Example {odd[-4:]}")).to_be_visible()
        page.get_by_role("button", name=f"Delete the damaged example {damaged[-4:]}").click()
        expect(page.locator("#examples li")).to_have_count(3)
        page.get_by_role("button", name="Delete the whole sign hi").click()
        expect(page.locator("#signs li")).to_have_text(["book"])
        page.get_by_role("button", name="Delete the built-in “book”").click()
        expect(page.locator("#shown")).to_have_text("No signs yet")
        for words in (["book"], ["hi", "book"]):
            page.get_by_role("button", name="Undo").click()
            expect(page.locator("#signs li")).to_have_text(words)
            expect(page.locator("#teach-result")).to_contain_text("Brought back")
    assert taught(server) == {"mine": ["hi"] * 3} and not server.http.get("/vocabularies/mine").json()["problems"]


def test_an_import_asks_for_a_name_that_can_be_had(server):
    teach(server)
    with visit(server) as page:
        for file, suggested, typed in (("Zoë.zip", "zoe", None), ("mine.zip", "mine-2", "theirs")):
            page.locator("#import").set_input_files(
                {"name": file, "mimeType": "application/zip", "buffer": exported_vocabulary(1)}
            )
            expect(page.get_by_role("dialog").get_by_label("Name,")).to_have_value(suggested)
            page.keyboard.type(typed or "")
            page.keyboard.press("Enter")
            expect(page.locator("#teach-result")).to_have_text(f"Imported “{typed or suggested}”.")
    assert taught(server) == {"mine": [], "theirs": ["wave 0"], "zoe": ["wave 0"]}


@pytest.mark.slow
def test_a_student_follows_a_link_and_teaches_their_own_vocabulary_alone(tmp_path, fake_camera):
    with serve("--api-key", "sesame", "--data-dir", tmp_path) as server, Client(server.url, "sesame") as admin:
        admin.set_vocabulary("class", ["book"])
        admin.teach("class", "homework", keypoint_file(made_up.track()))
        for name in ("ann", "bob"):
            admin.set_vocabulary(name, extends="class")
        with visit(server, *fake_camera, address=f"/#token={admin.token('bob', teach=True).token}") as page:
            expect(page.locator("#vocabulary :checked")).to_have_text("bob (2 words)")
            assert not re.search("ann|class", page.locator("#vocabulary").text_content()) and "token" not in page.url
            record(page, "Bob")
            page.get_by_role("button", name="Keep", exact=True).click()
            expect(page.get_by_role("log")).to_contain_text("Bob")
            for name in ("Import", "Delete the vocabulary"):
                expect(page.get_by_text(name, exact=True)).to_be_hidden()
            page.get_by_role("button", name="Replay example").click()
            expect(page.locator("#example")).to_be_visible()
            page.get_by_role("button", name="Delete example").click()
            expect(page.locator("#vocabulary :checked")).to_have_text("bob (2 words)")
        with visit(server, address=f"/#token={admin.token('bob').token}") as page:
            expect(page.get_by_role("button", name="Record an example")).to_be_hidden()


def test_a_damaged_vocabulary_can_be_deleted(server, folder):
    teach(server, ("Zoë", "wave"))
    (folder / "vocabularies/mine/vocabulary.json").write_text("{")
    with visit(server) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete the damaged “mine”").click()
        expect(page.locator("#teach-result")).to_have_text("Deleted “mine”.")
    assert not (folder / "vocabularies/mine").exists()
