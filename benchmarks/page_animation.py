"""Records the README's picture: the page, playing its demonstration sentence and then a phrase at the front desk."""

import io
import shutil
import time
from itertools import pairwise
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.wlasl import running_server

_OUT = Path(__file__).parents[1] / "docs/images/page.gif"
_SIZE = (1280, 760)
_SHOWN = (960, 570)
_INTERVAL_S = 0.09


def main() -> None:
    pictures, times = [], []
    with running_server("asl") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": _SIZE[0], "height": _SIZE[1]})
        page.goto(server.url)
        page.get_by_text("Copy it as in a mirror").wait_for()
        for clicks in ([], ["Front desk", "name SARAH"]):
            for name in [*clicks, "Watch a demonstration"]:
                page.get_by_role("button", name=name).click()
            page.locator("#actor").wait_for()
            while page.locator("#actor").is_visible():
                times.append(time.monotonic())
                pictures.append(page.screenshot())
                time.sleep(max(times[-1] + _INTERVAL_S - time.monotonic(), 0))
    frames = [
        Image.open(io.BytesIO(each)).convert("RGB").resize(_SHOWN, Image.Resampling.LANCZOS) for each in pictures[:-1]
    ]
    sample = Image.new("RGB", (_SHOWN[0], 4 * _SHOWN[1]))
    for number in range(4):
        sample.paste(frames[(2 * number + 1) * len(frames) // 8], (0, number * _SHOWN[1]))
    palette = sample.quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [round(1000 * (later - earlier)) for earlier, later in pairwise(times)]
    first.save(_OUT, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    print(f"{_OUT.name}: {len(frames)} frames, {_OUT.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
