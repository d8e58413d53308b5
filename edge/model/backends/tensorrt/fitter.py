"""The GPU crops, scales, pads and converts a picture into an engine's input."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pycuda.driver as cuda

from edge.core.errors import EdgeError
from edge.core.picture import BgrPicture, Picture, Region
from edge.model.backends.tensorrt.engine_cache import EngineCache
from edge.model.backends.tensorrt.kernel import SOURCE, compile_for
from edge.model.backends.tensorrt.packet import pack, packet_size
from edge.model.fitting import PADDING, Fit, Placement, fit_into, place
from edge.sources.yuv import BT709, YuvPicture, yuv_to_bgr_matrix

log = logging.getLogger(__name__)

_THREADS = 128
MAX_DIFFERENCE = 4
"""Of 255. The CPU rounds each plane before it converts them."""


class GpuFitter:
    """Fills `pixels`, a batch on the GPU. The CPU only copies the sampled rows, in the picture's own format."""

    def __init__(self, kernel: Any, shape: tuple[int, ...], stream: Any) -> None:
        self._kernel, self._stream = kernel, stream
        self._batch, self._height, self._width = shape[:3]
        self._host = cuda.pagelocked_zeros((self._batch, packet_size(self._height, self._width)), np.uint8)
        self._used = [0] * self._batch
        self._packets = cuda.mem_alloc(self._host.nbytes)
        self.pixels = cuda.mem_alloc(int(np.prod(shape)))
        # A batch may run part full, and zeros are a packet that points nowhere else.
        cuda.memcpy_htod_async(self._packets, self._host, stream)

    def prepare(self, index: int, picture: Picture, region: Region, fit: Fit) -> Placement:
        placement = place(region, self._height, self._width, fit, picture.pixel_aspect)
        self._used[index] = pack(self._host[index], picture, placement, self._height, self._width)
        return placement

    def copy_in(self, index: int) -> None:
        packet = self._host[index]
        cuda.memcpy_htod_async(int(self._packets) + index * len(packet), packet[: self._used[index]], self._stream)

    def scale(self) -> None:
        grid = (-(-self._width // _THREADS), self._height, self._batch)
        arguments = (int(self._packets), int(self.pixels), self._host.shape[1], self._height, self._width, PADDING)
        self._kernel.prepared_async_call(grid, (_THREADS, 1, 1), self._stream, *arguments)


def proved_kernel(capability: tuple[int, int], cache_dir: Path | None, shape: tuple[int, ...]) -> Any:
    """The kernel, if it gives the CPU's pixels on this GPU. Otherwise None."""
    try:
        kernel = load_kernel(capability, cache_dir)
        if (difference := difference_from_cpu(kernel, shape)) > MAX_DIFFERENCE:
            raise EdgeError(f"it fails the self-test: pixels are off by {difference:.0f}")
    except (EdgeError, OSError, cuda.Error) as error:
        log.warning("the CPU scales the pictures, which is slower, since the GPU cannot: %s", error)
        return None
    return kernel


def load_kernel(capability: tuple[int, int], cache_dir: Path | None) -> Any:
    cache = EngineCache(cache_dir, SOURCE, str(capability), "uint8", has_fallback=False, kind="kernels")
    return cache.open(partial(compile_for, capability), _load)


def _load(binary: bytes) -> Any:
    try:
        return cuda.module_from_buffer(binary).get_function("fit").prepare("PPiiii")
    except cuda.Error:
        return None


def difference_from_cpu(kernel: Any, shape: tuple[int, ...]) -> float:
    """The greatest in any pixel of some trial views."""
    worst = 0.0
    stream = cuda.Stream()
    fitter = GpuFitter(kernel, shape, stream)
    stream.synchronize()
    found, expected = cuda.pagelocked_zeros(shape, np.uint8), np.empty(shape[1:], np.uint8)
    for turn, (picture, region, fit) in enumerate(_trial_views(*shape[1:3])):
        index = turn % len(found)
        fitter.prepare(index, picture, region, fit)
        fitter.copy_in(index)
        fitter.scale()
        cuda.memcpy_dtoh_async(found, fitter.pixels, stream)
        fit_into(expected, picture, region, fit)
        stream.synchronize()
        worst = max(worst, cv2.norm(found[index], expected, cv2.NORM_INF))
    return worst


def _trial_views(height: int, width: int) -> Iterator[tuple[Picture, Region, Fit]]:
    """Noise, in which a sample that is half a pixel off shows: shrunk, enlarged, padded, and at odd offsets."""
    noise = np.random.default_rng(0).integers(0, 256, (2 * height, 2 * width, 3), np.uint8)
    luma, pairs, matrix = noise[..., 0], noise[:height, :width, 1:], yuv_to_bgr_matrix(BT709, full_range=False)
    yield BgrPicture(noise), Region(1, 0, 2 * width, height), "centre"
    yield YuvPicture(luma, [pairs], matrix), Region(3, 5, width // 3 + 4, height // 2 + 6), "corner"
    yield YuvPicture(luma, [pairs[..., 0], pairs[..., 1]], matrix), Region(1, 1, width * 3 // 2, height), "stretch"
    yield BgrPicture(noise), Region(0, 0, width, height), "centre"
