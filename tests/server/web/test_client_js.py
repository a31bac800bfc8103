"""The JavaScript client, its adapter and its types, as another site uses them."""

import base64
import json
import re
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from playwright.sync_api import expect

from signserve import schemas
from signserve.api.routes.pages import WEB
from signserve.protocol import SERVER_MESSAGES
from tests.browsers import background_tab, browse
from tests.servers import eventually, serve, web_server
from tests.videos import frames_of, jpeg

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Gives a function that opens a page's text there, against a server that allows it."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "node_modules").symlink_to(EXAMPLES / "node_modules")
    with web_server(partial(SimpleHTTPRequestHandler, directory=folder)) as url, serve("--allow-origin", url) as server:

        def visit(text, *flags, server_url=server.url, **options):
            (folder / "index.html").write_text(text.replace("http://127.0.0.1:8000", server_url))
            return browse(url, *flags, server_url=server_url, **options)

        visit.server, visit.url, visit.folder = server, url, folder
        yield visit


@pytest.mark.slow
def test_another_site_imports_the_client_as_the_example_does(site, fake_camera):
    with site((EXAMPLES / "live.html").read_text(), *fake_camera) as page:
        expect(page.locator("#captions")).to_contain_text("family")


def test_the_example_shows_its_errors(site, server, fake_camera):
    example = (EXAMPLES / "live.html").read_text()
    with site(example, server_url=server.url) as page:
        expect(page.get_by_role("status")).to_contain_text("--allow-origin http://127.0.0.1:")
    with site(example.replace("everyday", "absent"), *fake_camera) as page:
        expect(page.get_by_role("status")).to_contain_text("There is no vocabulary 'absent'")


@pytest.mark.slow
def test_the_page_in_the_reference_runs_as_it_is_shown(site, fake_camera):
    with browse(site.server.url) as page:
        page.get_by_role("link", name="API").click()
        expect(page.locator("#page")).to_contain_text(f"{site.server.url}/web/client.js")
        sample = page.locator("#page").text_content()
        with_token = page.locator(".sample").nth(1).text_content()
        assert set(SERVER_MESSAGES) <= set(page.locator("#protocol dt code").all_text_contents())
    with site(sample, *fake_camera) as page:
        expect(page.locator("#captions")).to_contain_text("family")
    opening = next(line for line in sample.splitlines() if "new CaptionStream" in line)
    with site(sample.replace(opening, with_token), *fake_camera) as page:
        expect(page.locator("#captions")).to_contain_text("/my-token answered 404")


# MediaPipe takes seconds a frame with no GPU, so the camera and the clock move on only when a frame has been sent.
STEPPED = """
const pictures = %s.map((src) => Object.assign(new Image(), { src }));
const canvas = document.createElement("canvas");
const draw = () => canvas.getContext("2d").drawImage(pictures[Math.min(window.sent, pictures.length - 1)], 0, 0);
window.sent = 0;
performance.now = () => window.sent * 160;
navigator.mediaDevices.getUserMedia = async () => {
  await Promise.all(pictures.map((picture) => picture.decode()));
  Object.assign(canvas, { width: pictures[0].width, height: pictures[0].height });
  const stream = canvas.captureStream();
  draw();
  return stream;
};
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  send.call(this, data);
  if (typeof data !== "string") draw(++window.sent);
};
"""


@pytest.mark.slow
def test_mediapipe_tracks_in_the_browser_and_no_picture_is_sent(site, modules, clip):
    sign = site.server.predict(clip).json()
    pictures = [each.pixels for each in frames_of(clip, 6.25) if sign["start_ms"] <= each.t_ms <= sign["end_ms"]]
    addresses = [f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture)).decode()}" for picture in pictures]
    sent, posted = [], []

    def prepare(page):
        page.add_init_script(STEPPED % json.dumps(addresses))
        page.on("websocket", lambda socket: socket.on("framesent", lambda message: sent.append(message)))
        page.on("request", lambda request: request.method == "GET" or posted.append(request.url))

    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with site((EXAMPLES / "on-device.html").read_text(), *flags, prepare=prepare) as page:
        page.wait_for_function(f"window.sent >= {len(pictures)}", timeout=300_000)
        page.get_by_role("button", name="Stop").dispatch_event("click")
        expect(page.get_by_role("status")).to_have_text("Stopped.")
        expect(page.locator("#captions")).to_have_text("family")
    *frames, last = sent
    assert {(frame[0], len(frame)) for frame in frames} == {(2, 1217)} and last == '{"type":"close"}' and not posted


ADAPTED = """async () => {
  const { fromMediaPipe, mediaPipeTracker } = await import("/web/mediapipe.js");
  const points = (count, x) => Array(count).fill({ x, y: 0.5, z: 0, visibility: 0 });
  const landmarker = (...landmarks) => ({ detectForVideo: () => ({ landmarks }) });
  return [
    fromMediaPipe({ poseLandmarks: points(33, 0.1), leftHandLandmarks: points(21, 0.2), faceLandmarks: [] }),
    fromMediaPipe({ poseLandmarks: [points(33, 0.1)], leftHandLandmarks: [], rightHandLandmarks: [points(21, 0.3)] }),
    await mediaPipeTracker(landmarker(points(33, 0.1)), landmarker(points(21, 0.3), points(21, 0.2)))(null, 0),
    fromMediaPipe({}),
  ].map((found) => Object.values(found).map((part) => part && [part[0].x, "visibility" in part[0]]));
}"""


def test_the_adapter_takes_each_of_mediapipes_layouts(server):
    pose, left, right = [0.1, True], [0.2, False], [0.3, False]
    with browse(server.url) as page:
        assert page.evaluate(ADAPTED) == [[pose, left, None], [pose, None, right], [pose, left, right], [None] * 3]


ENDED = """async ([file, how]) => {
  const { CaptionStream } = await import("/web/client.js");
  const frames = file.frames.filter((frame) => frame.right_hand).filter((_, n) => n % 2).slice(0, -1);
  const video = { videoWidth: file.width, videoHeight: file.height };
  const tracker = () => {
    const { t_ms, ...parts } = frames.shift();
    video.paused = !frames.length;
    return parts;
  };
  const stream = new CaptionStream(location.href, video, { vocabulary: "everyday", early_exit: "off", tracker });
  const said = [];
  stream.addEventListener("final", ({ detail }) => said.push(detail.gloss));
  await new Promise((done) => stream.addEventListener("ack", () => frames.length || done()));
  said.push(how);
  await stream[how]();
  await Promise.all([stream.close(), stream.close(), stream.flush()]);
  return said;
}"""


@pytest.mark.parametrize("how", ["flush", "close"])
@pytest.mark.slow
def test_the_sign_under_way_is_not_lost(server, how):
    shown = server.http.get("/demonstration", params={"gloss": "mother"}).json()
    with browse(server.url) as page:
        assert page.evaluate(ENDED, [shown, how]) == [how, "mother"]


HIDDEN = """<meta http-equiv="Content-Security-Policy" content="worker-src %s"><video muted></video>
<script type="module">
  import { CaptionStream } from "%s/web/client.js";
  const video = document.querySelector("video");
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
  await video.play();
  const stream = new CaptionStream("%s", video, { vocabulary: "everyday" });
  const since = new Promise((done) => document.addEventListener("visibilitychange", () => done(performance.now())));
  stream.addEventListener("ready", () => (document.title = "ready"));
  stream.addEventListener("hint", ({ detail }) => detail.code === "tab_hidden" && (document.title = detail.code));
  stream.addEventListener("final", async ({ detail }) => {
    if (detail.start_ms > (await since) + 1000 && document.title !== "tab_hidden") document.title = detail.gloss;
  });
</script>"""


@pytest.mark.parametrize(("workers", "outcome"), [("blob:", "family"), ("'none'", "tab_hidden")])
@pytest.mark.slow
def test_a_hidden_tab_is_captioned_or_else_says_so(site, fake_camera, workers, outcome):
    (site.folder / "hidden.html").write_text(HIDDEN % (workers, site.server.url, site.server.url))
    with background_tab(f"{site.url}/hidden.html", *fake_camera, once="ready") as title:
        assert eventually(lambda: title() == outcome)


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


@pytest.mark.parametrize("options", [{"vocabulary": "wlasl100"}, {"glosses": ["book", "family", "walk"], "batch": 4}])
@pytest.mark.slow
def test_the_client_packs_what_a_tracker_gives_and_reports_its_failure(server, clip, options):
    document = server.http.post("/keypoints", content=clip.read_bytes()).json()
    frames = document.pop("frames")
    with browse(server.url) as page:
        sent = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda message: sent.append(message)))
        said = page.evaluate(TRACKED, [[document | frame for frame in frames + frames[-1:] * 15], options])
    assert said == ["family", "tracker_failed"] and sum(map(len, sent[:-1])) == 1217 * (len(frames) + 15)
    assert {(frame[0], len(frame)) for frame in sent[:-2]} == {(2, 1217 * options.get("batch", 1))}


MATCHED = """async (file) => {
  const { CaptionStream, match } = await import("/web/client.js");
  const grammar = { phrases: ["mother", "father"] };
  const said = [(await match(location.href, new Blob([JSON.stringify(file)]), grammar)).match.text];
  const frames = file.frames.filter((_, n) => n % 2);
  const video = { videoWidth: file.width, videoHeight: file.height, paused: true };
  const tracker = () => {
    const { t_ms, ...parts } = frames.length > 1 ? frames.shift() : frames[0];
    return parts;
  };
  const sockets = [];
  window.WebSocket = class extends WebSocket {
    constructor(...given) {
      sockets.push(super(...given));
    }
  };
  const stream = new CaptionStream(location.href, video, { grammar: { phrases: ["book"] }, tracker });
  const next = (type, of = stream) => new Promise((done) => of.addEventListener(type, ({ detail }) => done(detail)));
  await stream.configure({ grammar });
  said.push(await stream.configure({ grammar: { phrases: ["("] } }).catch((error) => error.code));
  sockets[0].close();
  await next("configured");
  video.paused = false;
  said.push((await next("match")).match.text);
  await stream.close();
  said.push(await stream.configure({}).catch((error) => error.code));
  const refused = await next("error", new CaptionStream(location.href, video, { grammar: { phrases: [] }, tracker }));
  return [...said, refused.fatal];
}"""


@pytest.mark.slow
def test_a_grammar_is_matched_and_outlasts_a_refusal_and_a_reconnection(server):
    shown = server.http.get("/demonstration", params={"gloss": "mother"}).json()
    with browse(server.url) as page:
        assert page.evaluate(MATCHED, shown) == ["mother", "bad_grammar", "mother", "closed", True]


CORRECTED = """async ({ frames, width, height }) => {
  const { CaptionStream } = await import("/web/client.js");
  const video = { videoWidth: width, videoHeight: height, paused: false };
  let sent = 0;
  const tracker = () => {
    const { t_ms, ...parts } = frames[Math.min(sent++, frames.length - 1)];
    return parts;
  };
  const stream = new CaptionStream(location.href, video, { vocabulary: "corrected", tracker });
  const final = () => new Promise((done) => stream.addEventListener("final", ({ detail }) => done(detail)));
  const caption = await final();
  const refusal = await stream.correct(caption, " ").catch((error) => error.code);
  const { gloss } = await stream.correct(caption, "Mama");
  await stream.flush();
  sent = 0;
  const again = await final();
  await stream.close();
  return [caption.gloss, refusal, gloss, again.gloss, await stream.correct(again, "Mama").catch((error) => error.code)];
}"""


@pytest.mark.slow
def test_one_call_corrects_a_caption(site):
    site.server.http.put("/vocabularies/corrected", json={"extends": ["wlasl100"]})
    shown = site.server.http.get("/demonstration", params={"gloss": "mother"}).json()
    with browse(site.server.url) as page:
        assert page.evaluate(CORRECTED, shown) == ["mother", "bad_gloss", "Mama", "Mama", "closed"]


TYPED = """
import { CaptionStream, ServerError, call, captionFile, match } from "./client.js";
import { fromMediaPipe, mediaPipeTracker } from "./mediapipe.js";
import type { Holistic, Results } from "@mediapipe/holistic";
declare const [video, holistic, results, clip]: [HTMLVideoElement, Holistic, Results, Blob];
const stream = new CaptionStream("/", video, { glosses: ["book"], tracker: mediaPipeTracker(holistic) });
stream.addEventListener("final", ({ detail }) => detail.gloss.toUpperCase());
// @ts-expect-error: a partial's gloss may be null
stream.addEventListener("partial", ({ detail }) => detail.gloss.toUpperCase());
// @ts-expect-error: there is no such mode
new CaptionStream("/", video, { spelling: "on", tracker: () => fromMediaPipe(results) });
const { feedback } = await call("/", "POST", "verify", { query: { gloss: "book" }, body: clip });
const texts: string[] = [feedback[0].aspect, new ServerError("", "").code, ...(await captionFile("/", clip)).phrases];
stream.addEventListener("match", ({ detail }) => detail.match?.slots.drink ?? detail.alternatives[0].text);
await stream.configure({ grammar: { phrases: ["want {drink}"], lists: { drink: ["tea"] } }, glosses: null });
(await match("/", clip, { phrases: [{ id: "hi", signs: "hello" }] }, { top_k: 3 })).match?.confidence.toFixed();
stream.addEventListener("unknown", async ({ detail }) => (await stream.correct(detail, "tea")).id);
await stream.close();
"""


def test_the_declarations_compile_and_have_every_export_and_field(modules, tmp_path):
    for name in ("client", "mediapipe"):
        script, types = ((WEB / f"{name}{ending}").read_text() for ending in (".js", ".d.ts"))
        exports = (
            set(re.findall(r"^export (?:async )?(?:class|function) (\w+)", each, re.M)) for each in (script, types)
        )
        assert next(exports) == next(exports)
        shutil.copy(WEB / f"{name}.d.ts", tmp_path)
    declared = set(re.findall(r"(\w+)\??:", (WEB / "client.d.ts").read_text()))
    for kind in (
        *SERVER_MESSAGES.values(),
        schemas.Options,
        schemas.Prediction,
        schemas.MatchResult,
        schemas.Verification,
        schemas.Transcript,
    ):
        assert set(kind.model_fields) <= declared
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "use.mts").write_text(TYPED)
    flags = ["--strict", "--noEmit", "--target", "es2022", "--module", "esnext", "--moduleResolution", "bundler"]
    result = subprocess.run([modules / ".bin/tsc", *flags, "use.mts"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
