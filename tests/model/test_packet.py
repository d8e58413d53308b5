"""The GPU's kernel, compiled for the CPU, against the CPU's own fitting."""

from copy import copy

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.core.errors import EdgeError
from edge.core.picture import BgrPicture, Picture, Planes, Region
from edge.model.backends.tensorrt.packet import pack, packet_size
from edge.model.fitting import PADDING, fit_into, place
from edge.sources.yuv import BT601, YuvPicture, yuv_to_bgr_matrix

HEIGHT, WIDTH = 36, 64
MATRIX = yuv_to_bgr_matrix(BT601, full_range=False)


class Stored(BgrPicture):
    def __init__(self, stored, conversion, offers_planes=True):
        super().__init__(cv2.cvtColor(stored, conversion))
        self.stored, self.offers_planes = stored, offers_planes

    def planes(self, region):
        return Planes([self.stored], region) if self.offers_planes else Picture.planes(self, region)


def picture_in(layout, height, width):
    noise = np.random.default_rng(height * width).integers(0, 256, (height, width, 4), np.uint8)
    return {
        "BGR": lambda: BgrPicture(noise[..., :3]),
        "BGRx": lambda: Stored(noise, cv2.COLOR_BGRA2BGR),
        "grey": lambda: Stored(noise[..., 0], cv2.COLOR_GRAY2BGR),
        "other": lambda: Stored(noise, cv2.COLOR_RGBA2BGR, offers_planes=False),
        "NV12": lambda: YuvPicture(noise[..., 0], [noise[::2, ::2, 1:3]], MATRIX),
        "I420": lambda: YuvPicture(noise[..., 0], [noise[::2, ::2, 1], noise[::2, ::2, 2]], MATRIX),
        "Y42B": lambda: YuvPicture(noise[..., 0], [noise[:, ::2, 1], noise[:, ::2, 2]], MATRIX),
        "Y444": lambda: YuvPicture(noise[..., 0], [noise[..., 1], noise[..., 2]], MATRIX),
    }[layout]()


def through_kernel(kernel, picture, region, fit, height=HEIGHT, width=WIDTH):
    packet, pixels = np.zeros(packet_size(height, width), np.uint8), np.empty((height, width, 3), np.uint8)
    used = pack(packet, picture, place(region, height, width, fit, picture.pixel_aspect), height, width)
    packet[used:] = 0  # The rest never reaches the GPU.
    addresses = packet.ctypes.data, pixels.ctypes.data
    kernel.prepare("PPiiii").launch(1, height, 1, width + 7, *addresses, len(packet), height, width, PADDING)
    return pixels, used


def on_cpu(picture, region, fit, height=HEIGHT, width=WIDTH):
    if isinstance(picture, YuvPicture):
        # Where it shrinks, the CPU picks chroma samples instead of blending them.
        steps = [1 + (own != full) for own, full in zip(picture.chroma[0].shape, picture.luma.shape, strict=False)]
        spread = [plane.repeat(steps[0], 0).repeat(steps[1], 1) for plane in picture.chroma]
        picture = copy(picture)
        picture.chroma = [plane[: picture.height, : picture.width] for plane in spread]
    pixels = np.empty((height, width, 3), np.uint8)
    fit_into(pixels, picture, region, fit)
    return pixels


@settings(max_examples=300)
@given(
    st.sampled_from(["BGR", "BGRx", "grey", "other", "NV12", "I420", "Y42B", "Y444"]),
    st.sampled_from(["centre", "corner", "stretch"]),
    st.tuples(*[st.integers(0, 5)] * 4),
    st.integers(1, 300),
    st.integers(1, 300),
    st.sampled_from([1, 1, 2, 8 / 9]),
)
def test_the_kernel_gives_the_cpus_pixels(kernel_on_cpu, layout, fit, margins, across, down, pixel_aspect):
    left, top, right, bottom = margins
    picture = picture_in(layout, top + down + bottom, left + across + right)
    picture.pixel_aspect = pixel_aspect
    region = Region(left, top, left + across, top + down)
    found, _ = through_kernel(kernel_on_cpu, picture, region, fit)
    assert cv2.norm(found, on_cpu(picture, region, fit), cv2.NORM_INF) <= 3


@pytest.mark.parametrize(
    ("layout", "height", "width", "megabytes"),
    [("NV12", 1080, 1920, 1.5), ("BGR", 1080, 1920, 2.2), ("NV12", 2160, 3840, 5.6), ("BGR", 2160, 3840, 0.8)],
)
def test_only_sampled_rows_are_sent_and_too_many_are_scaled_first(kernel_on_cpu, layout, height, width, megabytes):
    picture = picture_in(layout, height, width)
    found, used = through_kernel(kernel_on_cpu, picture, picture.whole, "centre", 384, 640)
    assert used < megabytes * 1e6
    assert cv2.norm(found, on_cpu(picture, picture.whole, "centre", 384, 640), cv2.NORM_INF) <= 3


def test_nvrtc_compiles_the_kernel_for_orin():
    pytest.importorskip("cuda.bindings")
    from edge.model.backends.tensorrt.kernel import SOURCE, compile_for

    assert compile_for((8, 7), SOURCE).startswith(b"\x7fELF")
    with pytest.raises(EdgeError, match="NVRTC failed"):
        compile_for((8, 7), b"not CUDA")
