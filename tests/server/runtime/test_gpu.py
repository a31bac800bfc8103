"""What is asked of a GPU, and what is said when it fails. The CPU provider runs the sessions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from signserve.engine import Engine
from signserve.errors import SignserveError
from signserve.recognition.recogniser import Recogniser
from signserve.runtime import providers
from signserve.runtime.bound import BATCH_SIZES, BoundNetwork, engine_dir
from signserve.runtime.gpu_thread import GpuError
from signserve.runtime.library import onnxruntime
from signserve.runtime.network import CPU, CUDA, TENSORRT, Network
from signserve.settings import Settings
from signserve.tracking.inference import crop_networks
from signserve.tracking.networks import network_files

OLD_DRIVER = "CUDA failure 35: CUDA driver version is insufficient for CUDA runtime version"


class Gpu:
    """Notes what each session is asked for, and makes it on the CPU; or raises `fault`."""

    def __init__(self):
        self.fault = None
        self.has_libraries = True
        self.requests = []
        self.threads = set()


@pytest.fixture
def gpu(monkeypatch):
    gpu = Gpu()

    class Session(onnxruntime.InferenceSession):
        def __init__(self, source, options, providers, enable_fallback=True):
            assert not enable_fallback
            self.provider = CPU
            if providers != [CPU]:
                if gpu.fault:
                    raise gpu.fault
                gpu.requests.append(dict(providers))
                gpu.threads.add(threading.get_ident())
                self.provider = providers[0][0] if gpu.has_libraries else CPU
            super().__init__(source, options, [CPU])

        def get_providers(self):
            return [self.provider]

        def run(self, *args):
            gpu.threads |= {threading.get_ident()} if self.provider != CPU else set()
            return super().run(*args)

        def run_with_iobinding(self, binding):
            gpu.threads.add(threading.get_ident())
            super().run_with_iobinding(binding)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr("signserve.runtime.bound.device_of", lambda _: "cpu")
    monkeypatch.setattr(providers, "_why_unusable", providers._why_unusable.__wrapped__)  # without its cache
    return gpu


@pytest.fixture(scope="module")
def classifier(model):
    return model.bundle.read(model.manifest.classifier)


def test_one_thread_does_all_the_gpus_work_and_callers_get_their_own_rows(gpu, classifier):
    inputs = [np.random.default_rng(count).random((count, 256), np.float32) for count in (1, 3, 8, 9, 40) * 4]
    expected = [Network(classifier)(rows)[0] for rows in inputs]
    for network in (BoundNetwork(classifier, CUDA), Network(classifier, CUDA)):
        with ThreadPoolExecutor(4) as pool:
            for (output,), wanted in zip(list(pool.map(network, inputs)), expected, strict=True):
                np.testing.assert_allclose(output, wanted, atol=1e-3)
    assert len(gpu.threads) == 1 and threading.get_ident() not in gpu.threads


def test_only_a_network_of_fixed_shapes_is_captured_as_a_graph(gpu, classifier):
    BoundNetwork(classifier, CUDA)
    Network(classifier, CUDA)
    BoundNetwork(classifier, TENSORRT)
    sizes = len(BATCH_SIZES)
    assert [each[CUDA]["enable_cuda_graph"] for each in gpu.requests] == [1] * sizes + [0] + [0] * sizes
    assert not any(each[CUDA]["use_tf32"] for each in gpu.requests)


def test_other_weights_get_another_tensorrt_engine(gpu, classifier, tmp_path):
    BoundNetwork(classifier, TENSORRT, tmp_path)
    used = {each[TENSORRT]["trt_engine_cache_path"] for each in gpu.requests}
    assert used == {str(engine_dir(tmp_path, classifier, size)) for size in BATCH_SIZES} and len(used) > 1
    middle = len(classifier) // 2
    retrained = classifier[:middle] + bytes([classifier[middle] ^ 1]) + classifier[middle + 1 :]
    assert str(engine_dir(tmp_path, retrained, 1)) not in used


def test_an_old_driver_is_named_and_not_told_to_reinstall(gpu):
    gpu.fault = RuntimeError(f"cuda_call.cc:154 [with ERRTYPE = cudaError; bool THRW = true] {OLD_DRIVER} ; GPU=-1")
    assert providers.choose_provider("auto") == providers.Provider(CPU, OLD_DRIVER)
    with pytest.raises(SignserveError, match=f"used: {OLD_DRIVER}. Check with nvidia-smi") as raised:
        providers.choose_provider("cuda")
    assert "pip" not in raised.value.message


def test_missing_libraries_are_told_how_to_install(gpu):
    assert providers.choose_provider("cuda").name == CUDA
    gpu.has_libraries = False
    with pytest.raises(SignserveError, match=r"--gpus all.*pip install"):
        providers.choose_provider("cuda")


def test_a_card_whose_kernels_do_nothing_fails_the_probe(gpu, monkeypatch):
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", lambda *_: [np.zeros(1)])
    with pytest.raises(SignserveError, match="a test network gave 0"):
        providers.choose_provider("cuda")


def test_a_fault_of_the_gpu_is_not_blamed_on_the_bundle_or_on_a_frame(gpu, model, classifier):
    def fail(_):
        raise RuntimeError("CUDA failure 700: an illegal memory access was encountered")

    with pytest.raises(GpuError, match="failure 700"):
        BoundNetwork(classifier, CUDA).run(1, fail)
    with pytest.raises(SignserveError, match="is damaged"):
        model.bundle.load(model.manifest.classifier, lambda _, provider: Network(b"no network", provider), CUDA)
    gpu.fault = RuntimeError("CUDA failure 2: out of memory")
    files = network_files(cache_dir := Settings().cache_dir)
    for start in (partial(Recogniser, model.bundle, CUDA), partial(crop_networks, files, CUDA, cache_dir)):
        with pytest.raises(SignserveError, match="failed on the GPU: CUDA failure 2: out of memory"):
            start()


def test_the_recognisers_can_be_kept_on_the_cpu(gpu, monkeypatch):
    monkeypatch.setattr("signserve.inputs.reader.extractor_factory", lambda *_: None)
    assert providers.choose_provider("tensorrt").for_models == CUDA
    engine = Engine(Settings(device="cuda", recogniser_device="cpu"))
    assert engine.provider.name == CUDA
    assert engine.models.get().provider == engine.models.speller.provider == CPU
