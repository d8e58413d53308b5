"""Taking in and splitting lines

A simulated train in blocks of 256 lines, with rows as lines and without the detector. The figures are the median of
three rounds, by CPU time on one thread. "Camera buffers" begins where Aravis hands a block over, so it leaves out
receiving the packets. The 8,192-pixel lines are the same train, enlarged.
"""

import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.inputs import sized
from benchmarks.rows import Row, at_least
from edge.config import camera_from_options
from edge.core.motion import Motion
from edge.linescan.intake import Scanner, open_scanner
from edge.linescan.intake.feed import Feed
from edge.linescan.intake.pixel_format import PixelConverter
from edge.linescan.splitting import Splitter
from edge.linescan.splitting.reader import open_splitting_network
from edge.simulator.train import Train
from edge.sources.aravis_pixels import PixelFormat
from edge.sources.source import identify

TIMED = True
LINE_PX, BLOCK_LINES = 2048, 256


class Buffers(Feed):
    """What follows the arrival of a GigE Vision camera's buffers, including the copy out of each."""

    def __init__(self, blocks, pixel_format, camera):
        self._blocks, self._format, self._converter = (
            blocks,
            PixelFormat(pixel_format, None, ""),
            PixelConverter(camera),
        )

    def read(self, stop):
        for block in self._blocks:
            yield self._converter.convert(self._format.unpack(block.tobytes(), block.shape[1], len(block)), True)


def camera_for(source, **scan):
    return camera_from_options(name="side", mode="linescan", model="unused", source=str(source), scan=scan)


def buffered(blocks, pixel_format, folder, speed=1.0):
    """`speed` is a share of that at which pixels are square."""
    camera = camera_for(folder, mm_per_px=1.0, line_rate_hz=1000.0)
    feed = Buffers(blocks, pixel_format, camera)
    return Scanner(identify(str(folder)), feed, camera, lambda: Motion(speed), None)


def lines_a_second(scanner):
    network = open_splitting_network("openvino")
    splitter, lines, began = Splitter(camera_for("unused").split, None, network), 0, time.process_time()
    for block in filter(None, scanner.blocks(threading.Event())):
        splitter.feed(block)
        lines += BLOCK_LINES
    splitter.finish()
    return lines / (time.process_time() - began)


def rate(opened):
    return round(median(lines_a_second(opened()) for _ in range(sized(3, 1))), -2)


def run():
    cv2.setNumThreads(1)
    train = Train(1, wagons=sized(4, 1), height=LINE_PX, lead_m=4)
    blocks = [cv2.transpose(block.pixels) for block in train.blocks(BLOCK_LINES)][:-1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "lines.raw").open("wb") as raw:
            for index, block in enumerate(blocks):
                cv2.imwrite(f"{folder}/{index}.bmp", block)
                raw.write(block.tobytes())
        pipeline = (
            f"filesrc location={folder}/lines.raw blocksize={blocks[0].nbytes}"
            f" ! rawvideoparse format=bgr width={LINE_PX} height={BLOCK_LINES}"
        )
        grey = [block[..., 1].copy() for block in blocks]
        in_colour = {
            "camera buffers, RGB8": partial(buffered, blocks, "RGB8", folder),
            "camera buffers, RGB8, resampled to 0.8": partial(buffered, blocks, "RGB8", folder, 0.8),
            "camera buffers, RGB8, resampled to 0.3": partial(buffered, blocks, "RGB8", folder, 0.3),
            "camera buffers, BayerRG8": partial(buffered, grey, "BayerRG8", folder),
            "GStreamer, raw BGR": partial(open_scanner, camera_for(pipeline)),
            "a folder of colour BMP blocks": partial(open_scanner, camera_for(folder)),
        }
        for source, opened in in_colour.items():
            yield Row(f"2,048 px: {source}", rate(opened), "lines/s", at_least(45_000))
        yield Row("2,048 px: camera buffers, Mono8", rate(partial(buffered, grey, "Mono8", folder)), "lines/s")
        for pixel_format, small in ("RGB8", blocks), ("Mono8", grey):
            enlarged = (cv2.resize(block, None, fx=4, fy=4) for block in small[: len(small) // 3])
            opened = partial(buffered, [part for each in enlarged for part in np.split(each, 4)], pixel_format, folder)
            yield Row(f"8,192 px: camera buffers, {pixel_format}", rate(opened), "lines/s")
