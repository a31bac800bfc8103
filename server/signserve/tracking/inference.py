"""The tracker's networks as calls that take crops of pictures: one at a time on a CPU, in batches on a GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from signserve.keypoints.track import Floats
from signserve.media.frame import Pixels
from signserve.runtime.bound import BATCH_SIZES, BoundNetwork
from signserve.runtime.gpu_thread import explaining_gpu_errors
from signserve.runtime.network import CPU, Network
from signserve.runtime.steps import Batched, Steps, run_steps
from signserve.tracking import changes
from signserve.tracking.crops import Crop, whole_picture
from signserve.tracking.cutter import Cutter
from signserve.tracking.outputs import REPEAT_EDGE, SIZES
from signserve.tracking.tuning import tuned


@dataclass
class InputImage:
    """A frame's pixels, and once a GPU has wanted a crop of them, their copy there."""

    pixels: Pixels
    networks: "CropNetworks"
    uploaded: Any = None

    @cached_property
    def thumbnail(self) -> Pixels:
        return changes.thumbnail(self.pixels)

    def infer(self, network: str, crop: Crop) -> Steps[list[Floats]]:
        return self.networks[network]((self, crop))


CropRequest = tuple[InputImage, Crop]
CropNetworks = Mapping[str, Batched[CropRequest, list[Floats]]]


@explaining_gpu_errors()
def crop_networks(files: Mapping[str, Path], provider: str, cache_dir: Path, *, bound: bool = False) -> CropNetworks:
    """`bound` makes a CPU take the GPU's way. It gains nothing by it: batches of crops only overflow its cache."""
    result: dict[str, Batched[CropRequest, list[Floats]]] = {}
    for name, path in files.items():
        source = tuned(name, path, provider)
        if bound or provider != CPU:
            network = BoundNetwork(source, provider, cache_dir)
            cutter = Cutter(SIZES[name], provider, repeat_edge=name in REPEAT_EDGE)
            result[name] = Batched(name, partial(_on_device, network, cutter), BATCH_SIZES[-1], is_native=True)
        else:
            result[name] = Batched(name, partial(_on_host, Network(source, provider), name), is_native=True)
        # A first call sets up memory, which would otherwise delay the first stream.
        run_steps(InputImage(np.zeros((48, 64, 3), np.uint8), result).infer(name, whole_picture(64, 48)))
    return result


def host_crop(name: str, request: CropRequest) -> Pixels:
    """A batch of one, for the network of that name."""
    image, crop = request
    return crop.cut(image.pixels, SIZES[name], repeat_edge=name in REPEAT_EDGE)[None]


def _on_host(network: Network, name: str, requests: Sequence[CropRequest]) -> list[list[Floats]]:
    (request,) = requests
    return [[output[0] for output in network(host_crop(name, request))]]


def _on_device(network: BoundNetwork, cutter: Cutter, requests: Sequence[CropRequest]) -> list[list[Floats]]:
    def fill(inputs: Sequence[Any]) -> None:
        for row, (image, crop) in enumerate(requests):
            if image.uploaded is None:
                image.uploaded = cutter.upload(image.pixels)
            cutter.cut(image.uploaded, crop, inputs[0], row)

    return list(map(list, zip(*network.run(len(requests), fill), strict=True)))
