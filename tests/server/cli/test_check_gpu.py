"""Without a GPU, the CPU provider takes the same steps."""

from collections import defaultdict
from contextlib import closing

import pytest

from signserve.bench.agreement import compare
from signserve.engine import Engine
from signserve.runtime.scheduler import Scheduler
from signserve.runtime.steps import Batched, run_steps, run_together
from signserve.runtime.stopwatch import Stopwatch
from signserve.schemas import Options
from signserve.settings import Settings
from signserve.tracking.cutter import Cutter
from signserve.tracking.outputs import SIZES
from tests import made_up
from tests.server.runtime.test_scheduler import together
from tests.server.tracking.test_inference import needs_cuda
from tests.servers import run

DEVICES = ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, needs_cuda])]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.slow
def test_every_network_is_checked_and_then_the_streams_are_counted(clip, other_clip, device):
    result = run("check-gpu", clip, other_clip, "--device", device, "--streams", 1, "--seconds", 1)
    checked = [line[6:26].strip() for line in result.stdout.splitlines() if line.startswith("ok ")]
    layers = [f"asl, layer {n}" for n in (1, 2, 3, 4)]
    assert checked == [*SIZES, *layers, "asl, span scores", "asl-speller", "asl-tagger"]
    assert result.returncode == 0 and result.stdout.count("Most held:") == 2


@pytest.mark.slow
def test_a_device_that_gives_wrong_results_is_found_out(clip, monkeypatch):
    engine, cut = Engine(Settings(device="cpu")), Cutter.cut
    monkeypatch.setattr(Cutter, "cut", lambda self, *given: cut(self, *given[:-1], 0))  # every crop to the first row
    networks = engine.models.get().recogniser.networks
    third = networks["layer3.onnx"]
    networks["layer3.onnx"] = lambda *state: third(*(part * 0.9 for part in state))
    faults = [each.network for each in compare(engine, [clip]) if not each.ok]
    assert faults == [*SIZES, "asl, layer 3", "asl, layer 4"]


@pytest.mark.parametrize("device", DEVICES)
def test_the_tagger_the_span_scores_and_the_speller_are_batched_across_streams(device):
    engine, largest = Engine(Settings(device=device)), defaultdict(int)
    grammar = b'{"phrases": ["hello", "name {spelled}"]}'

    def stream(options, grammar=None):
        pipeline, messages = engine.pipeline(options, grammar).run(), []
        for frame in made_up.signing(("wave", 1000), fps=15):
            messages += yield from pipeline.push([frame], Stopwatch())
        return [message.type for message in messages + (yield from pipeline.flush(Stopwatch()))]

    kinds = [(Options(spelling="only"),), (Options(spelling="auto"),), (Options(), grammar)] * 2
    alone = [run_steps(stream(*each)) for each in kinds]
    with closing(Scheduler(1, 60, lambda name, size: largest.update({name: max(largest[name], size)}))) as scheduler:
        assert [future.result(60) for future in together(scheduler, [(stream(*each), True) for each in kinds])] == alone
    names = "tagger_front", "tagger_layer", "speller_front", "speller_layer", "spans", "glance"
    assert min(largest[name] for name in names) >= 2


def test_work_that_is_run_together_shares_its_calls():
    sizes = []
    double = Batched("double", lambda items: sizes.append(len(items)) or [2 * item for item in items], 2)

    def doubled(value, times):
        for _ in range(times):
            yield None
            value = yield from double(value)
        return value

    assert run_together([doubled(1, 2), doubled(5, 0), doubled(3, 1), doubled(4, 1)]) == [4, 5, 6, 8]
    assert sizes == [2, 1, 1]
