import os

import numpy as np
import pytest

from signserve.errors import SignserveError
from signserve.keypoints.sign import find_sign
from signserve.recognition.recogniser import Recogniser
from signserve.runtime.bound import BoundNetwork
from signserve.runtime.cores import usable_cores
from signserve.runtime.network import CPU, CUDA
from signserve.runtime.providers import choose_provider
from tests import made_up

HAS_CUDA = choose_provider("auto").name == CUDA


@pytest.mark.skipif(HAS_CUDA, reason="needs a machine without CUDA")
def test_cuda_never_falls_back_in_silence():
    assert choose_provider("auto").name == CPU and choose_provider("auto").reason
    for device in ("cuda", "tensorrt"):
        with pytest.raises(SignserveError, match=r"CUDA cannot be used: .*onnxruntime-gpu"):
            choose_provider(device)


def test_both_builds_at_once_are_refused(tmp_path, monkeypatch):
    for name in ("onnxruntime", "onnxruntime_gpu"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SignserveError, match="both installed"):
        choose_provider("cpu")


@pytest.mark.cuda
@pytest.mark.skipif(not HAS_CUDA, reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(model):
    batch = model.prepare([find_sign(made_up.track())])
    on_cuda = Recogniser(model.bundle, CUDA).every_layer(batch)[-1][0]
    np.testing.assert_allclose(on_cuda, model.every_layer(batch)[-1][0], atol=0.05)


@pytest.mark.parametrize("count", [1, 5, 40])
def test_fixed_batch_sizes_give_the_plain_answers(model, count):
    signs = [find_sign(made_up.track(["wave", "tap", "circle"][n % 3], 600 + 20 * n)) for n in range(count)]
    bound = Recogniser(model.bundle)
    bound.networks = {name: BoundNetwork(model.bundle.read(name), CPU) for name in model.networks}
    batch = model.prepare(signs)
    np.testing.assert_allclose(bound.every_layer(batch)[-1][0], model.every_layer(batch)[-1][0], atol=1e-3)


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "400000 100000"}, 4),
        (
            "3:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, group, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    for name, text in {"proc/self/cgroup": group, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
