"""The benchmarks behind the results page, and their order."""

import json
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.figures import Table
from benchmarks.pages import setting, write_pages
from benchmarks.run import Run

# These count answers or CPU time, so two run at once. The longest are first.
SHARING = """accuracy.few_clips accuracy.clips accuracy.captions accuracy.real_grammars accuracy.grammars
    accuracy.corrections accuracy.verify speed.cpu accuracy.rates accuracy.spelling accuracy.stitched accuracy.outside
    accuracy.seated accuracy.exits papers.siformer papers.copycat papers.attention papers.sclite speed.restart
    speed.corpora"""
ALONE = "speed.capacity speed.keypoint_streams speed.grammars speed.students speed.recordings"


def measure(name: str, run: Run) -> list[Table]:
    with redirect_stdout(sys.stderr):
        return list(import_module(f"benchmarks.{name}").measure(run))


def measure_once(name: str, run: Run) -> list[Table]:
    if not (path := run.work / f"{name}.json").exists():
        start_s = time.monotonic()
        path.write_text(json.dumps([asdict(table) for table in measure(name, run)]), encoding="utf-8")
        print(f"{name} took {time.monotonic() - start_s:.0f} s", flush=True)
    return [Table(**table) for table in json.loads(path.read_text(encoding="utf-8"))]


def measure_all(run: Run) -> None:
    now, stamp = setting(), run.work / "setting.md"
    if stamp.exists() and stamp.read_text(encoding="utf-8") != now.markdown():
        sys.exit(f"{run.work} has figures of other code or another machine. Delete it, or name another --work.")
    stamp.write_text(now.markdown(), encoding="utf-8")
    tables = [now]
    for names, at_once in ((SHARING, 2), (ALONE, 1)):
        with ProcessPoolExecutor(at_once, max_tasks_per_child=1) as pool:
            begun = [pool.submit(measure_once, name, run) for name in names.split()]
            for each in as_completed(begun):
                if fault := each.exception():
                    traceback.print_exception(fault)  # now, since the others go on
        tables += [table for each in begun for table in each.result()]
    write_pages({table.name: table for table in tables}, run.work, Path(__file__).parents[1])
