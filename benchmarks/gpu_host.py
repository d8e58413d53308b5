"""The CPU's share of a frame on a GPU

This part needs no GPU. Ours is the copy of the sampled rows that the GPU then scales to 384x640. The peer is the CPU
scaling them, as it does for the other back ends. Medians over 16 different frames.
"""

import time
from itertools import cycle
from statistics import median

import cv2
import numpy as np

from benchmarks.inputs import data
from benchmarks.rows import Row
from calibration.bench.frames import as_bgr, as_nv12
from edge.core.picture import Region
from edge.model.backends.tensorrt.packet import pack, packet_size
from edge.model.fitting import fit_into, place

TIMED = True
SIZE = (384, 640)


def milliseconds(action, pictures, regions):
    times = []
    for picture, region, _ in zip(cycle(pictures), cycle(regions), range(200)):
        started = time.perf_counter()
        action(picture, region or picture.whole)
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def run():
    cv2.setNumThreads(1)
    frames = [cv2.imread(str(path)) for path in sorted(data("cab/ride").glob("*.jpg"))[:16]]
    packet, pixels = np.zeros(packet_size(*SIZE), np.uint8), np.zeros((*SIZE, 3), np.uint8)
    actions = (
        lambda picture, region: pack(packet, picture, place(region, *SIZE, "centre", 1.0), *SIZE),
        lambda picture, region: fit_into(pixels, picture, region, "centre"),
    )
    crops = [Region(700 + shift, 400, 1020 + shift, 592) for shift in range(200)]
    for name, form, size, regions in (
        ("1080p NV12", as_nv12, (1920, 1080), [None]),
        ("1080p BGR", as_bgr, (1920, 1080), [None]),
        ("A moving crop of NV12, enlarged twice", as_nv12, (1920, 1080), crops),
        ("4K NV12", as_nv12, (3840, 2160), [None]),
    ):
        pictures = [form(frame, size) for frame in frames]
        ours, on_cpu = (milliseconds(action, pictures, regions) for action in actions)
        yield Row(name, ours, "ms", peer=on_cpu)
