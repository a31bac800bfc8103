import numpy as np
import pytest

from signserve.errors import SignserveError
from signserve.keypoints.sign import find_sign
from signserve.recognition.recogniser import Recogniser
from signserve.runtime.network import CPU, CUDA, choose_provider
from tests import made_up

HAS_CUDA = choose_provider("auto").name == CUDA


@pytest.mark.skipif(HAS_CUDA, reason="needs a machine without CUDA")
def test_cuda_never_falls_back_in_silence():
    assert choose_provider("auto").name == CPU and choose_provider("auto").reason
    with pytest.raises(SignserveError, match=r"CUDA cannot be used: .*onnxruntime-gpu"):
        choose_provider("cuda")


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
