"""The track network

`cab/ride` is a camera in 1080p that the network has not learnt from, nor have its thresholds. The cut-outs of `things`
and `cutouts` that are 0.5 m or more are pasted into its clear frames at their real size, up to 1 m from the track's
centre, and the frame is compressed again. Dirt is a drawn, soft blot on the lens. The corridor is that of the frame
before pasting. A span is the distance between the rails in pixels. Time is the CPU's, on one thread in FP32.
"""

import json
import time

import cv2
import numpy as np

from benchmarks.inputs import data, sized
from benchmarks.rows import Row, at_most
from edge.cab.geometry.corridor import CorridorTracker
from edge.cab.track import reader
from edge.cab.track.strip import Strip
from edge.config import CabConfig
from edge.config.camera import SHIPPED_NETWORKS
from edge.core.picture import BgrPicture, Frame
from edge.model.executor import Executor
from edge.model.network_file import NetworkFile
from edge.sources.yuv import BT601, YuvPicture, yuv_to_bgr_matrix

TIMED = True

CONFIG = CabConfig()
SPANS_PX = 100, 50, 25
THRESHOLDS = sorted({reader.DOUBT, 0.5, reader.LIKELY, reader.PLAIN})


def opened(path=SHIPPED_NETWORKS["track"]):
    network = Executor(NetworkFile.load(path), "openvino")

    def read(picture, corridor):
        strip = Strip.along(corridor, CONFIG)
        answers = network.run({"strip": strip.tensor(picture)})
        return reader.read_track(strip, answers["cells"], answers["rails"])

    return read


def ride():
    """Each frame's label, pixels and corridor."""
    tracker = CorridorTracker(CONFIG, None)
    for index, (name, label) in enumerate(
        list(json.loads(data("cab/ride.json").read_text()).items())[: sized(None, 2)]
    ):
        pixels = cv2.imread(data("cab/ride") / name)
        yield label, pixels, tracker.update(Frame(BgrPicture(pixels), index, index, 0))


def cutouts():
    """By kind: each one's pixels and height."""
    kinds = {"Things": [], "Standing people": [], "Lying people": []}
    for folder in ("things", "cutouts"):
        for name, label in json.loads(data(f"{folder}/labels.json").read_text()).items():
            pixels, height_m = cv2.imread(data(folder) / name, cv2.IMREAD_UNCHANGED), label["height_m"]
            if label.get("label") == "person":
                kinds["Standing people"].append((pixels, height_m))
                kinds["Lying people"].append((np.rot90(pixels), height_m * pixels.shape[1] / len(pixels)))
            elif height_m * max(pixels.shape[:2]) / len(pixels) >= 0.5:
                kinds["Things"].append((pixels, height_m))
    return kinds


def blot(random):
    """And its height."""
    alpha = np.zeros((128, 128), np.uint8)
    cv2.ellipse(alpha, (64, 72), (int(random.uniform(35, 50)), 40), random.uniform(0, 180), 0, 360, 255, cv2.FILLED)
    colours = np.full((128, 128, 3), np.array([35, 50, 65]) * random.uniform(0.5, 1.6), np.uint8)
    return np.dstack([colours, cv2.GaussianBlur(alpha, (0, 0), random.uniform(2, 6))]), random.uniform(1.2, 2.5)


def crate(random):
    """In one flat colour, and wide enough to hide both rails. And its height."""
    return np.full((60, 90, 4), (*random.integers(20, 236, 3), 255), np.uint8), random.uniform(1.2, 2)


def pasted(pixels, corridor, cutout, height_m, scale, offset_m):
    zoom = height_m * scale / len(cutout)
    cutout = cv2.resize(
        cv2.cvtColor(cutout, cv2.COLOR_RGBA2mRGBA), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    bottom = round(corridor.ground.row_of(scale))
    left, cutout = round(corridor.centre_at(scale) + offset_m * scale - cutout.shape[1] / 2), cutout[-bottom:]
    pixels = pixels.copy()
    window = pixels[bottom - len(cutout) : bottom, left : left + cutout.shape[1]]
    window[:] = (window * (1 - cutout[..., 3:] / 255) + cutout[..., :3]).clip(0, 255)
    around = pixels[(bottom - len(cutout)) // 16 * 16 : bottom + 16, left // 16 * 16 : left + cutout.shape[1] + 16]
    around[:] = cv2.imdecode(cv2.imencode(".jpg", around, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)
    return BgrPicture(pixels)


def trials(read, frames, choose, span, random):
    """For each paste, its score and whether the track was called free beyond it."""
    for _, pixels, corridor in frames * sized(3, 1):
        strip = Strip.along(corridor, CONFIG)
        if (scale := span / strip.span_m) > strip.far_scale:
            reading = read(pasted(pixels, corridor, *choose(), scale, random.uniform(-1, 1)), corridor)
            score = max((each.score for each in reading.blockages if 0.7 < each.scale / scale < 1.4), default=0)
            yield score, reading.free_scale is not None and reading.free_scale < 0.9 * scale


def shares(scores):
    return " / ".join(f"{np.mean(np.array(scores) >= each):.0%}" for each in THRESHOLDS)


def milliseconds(read, frames):
    pictures = []
    for _, pixels, corridor in frames[:20]:
        planes, height = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420), len(pixels)
        chroma = cv2.merge(list(planes[height:].reshape(2, height // 2, -1)))
        pictures.append((YuvPicture(planes[:height], [chroma], yuv_to_bgr_matrix(BT601, False)), corridor))
    started = time.process_time()
    for each in pictures * 10:
        read(*each)
    return (time.process_time() - started) / len(pictures) / 10 * 1000


def run():
    cv2.setNumThreads(1)
    read, frames, random = opened(), list(ride()), np.random.default_rng(0)
    clear = [each for each in frames if each[0]["expect"] == "clear"]
    readings = [read(BgrPicture(pixels), corridor) for _, pixels, corridor in clear]
    at = f"with a score of {' / '.join(map(str, THRESHOLDS))}"
    scores = [max((each.score for each in reading.blockages), default=0) for reading in readings]
    yield Row(f"Of {len(clear)} clear frames, those with a blockage {at}", shares(scores))
    near = [[x.score for x in each.blockages if x.scale >= reader.least_scale(each.strip)] for each in readings]
    within = f"The same, where the span is {reader.LEAST_SPAN_PX:.0f} px or more"
    yield Row(within, shares([max(each, default=0) for each in near]))
    free = [each.strip.corridor.ground.distance_of(each.free_scale) if each.free_scale else 0 for each in readings]
    yield Row("Clear frames that are free for 30 m or more", 100 * float(np.mean(np.array(free) >= 30)), "%")
    yield Row("Clear frames: median free length", float(np.median(free)), "m")
    kinds = {name: lambda each=each: each[random.integers(len(each))] for name, each in cutouts().items()}
    kinds |= {"Large flat-coloured boxes": lambda: crate(random), "Dirt": lambda: blot(random)}
    for name, choose in kinds.items():
        for span in SPANS_PX:
            scores, passed = zip(*trials(read, clear, choose, span, random), strict=True)
            free = f"{np.mean(passed):.0%} of {len(passed)} called free"
            yield Row(f"{name} at a span of {span} px, found {at}", f"{shares(scores)}; {free}")
    yield Row("Strip, network and reading of a frame in NV12", milliseconds(read, clear), "ms", at_most(3))
