"""Finding the rails

The score is the IoU of the span between the rails, averaged over the labelled rows; "not found" scores 0, and an answer
below 0.5 is wrong. The 28 pictures come from three cameras and are model-labelled. Most rows alter them: a shear stands
for a sideways move, and a stretch for another height. The judge's weights were chosen with these pictures, the
simulator and the COCO pictures in view, so expect less from other footage.

The rides have no rail labels, and are followed as at 1 frame/s. A frame taken alone is wrong if its rails lie over 0.2
spans from the followed ones. The search by the mounting and for switches was tuned on the tram by day, the winter line
and `clear.mp4`, and not on the tram by night or the station ride. Most winter frames with no rails are in unlit
tunnels, and those with a branch show real switches.
"""

from collections import Counter

import cv2
import numpy as np

from benchmarks.inputs import data, sized
from benchmarks.rows import Row, at_least, at_most
from edge.cab.geometry.corridor import CorridorTracker
from edge.cab.geometry.ground import rail_centres_m
from edge.cab.rails import RailFollower, Rails, find_rails
from edge.config import CabConfig
from edge.core.picture import BgrPicture, Frame
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from edge.sources.files import list_pictures, read_picture
from tests.rails.scoring import labelled, span_iou, true_lines

TIMED = False


def moved(across=1.0, down=1.0, shear=0.0, window=(0, 0, 1, 1)):
    """Scales, shears and crops. For flat ground, a shear is a camera moved sideways and a stretch one raised."""

    def alter(pixels, lines):
        height, width = pixels.shape[:2]
        size = np.rint([width * across, height * down]).astype(int)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        corner, end = np.reshape(window, (2, 2)) * size
        matrix = np.array([[1, shear, -shear * 0.44 * size[1] - corner[0]], [0, 1, -corner[1]]])
        pixels = cv2.warpAffine(pixels, matrix, (end - corner).astype(int), borderMode=cv2.BORDER_REPLICATE)
        lines = [((line + 0.5) * size / (width, height) - 0.5) @ matrix[:, :2].T + matrix[:, 2] for line in lines]
        rows = np.linspace(min(lines[0][0, 1], len(pixels) - 1), max(lines[0][-1, 1], 0), 200)
        return pixels, [np.column_stack([np.interp(rows, *line[::-1, ::-1].T), rows]) for line in lines]

    return alter


def darkened(pixels, lines):
    noise = np.random.default_rng(0).standard_normal(pixels.shape[:2], np.float32)[..., None]
    return cv2.convertScaleAbs(pixels * np.float32(0.25) + 2 * noise + 6), lines


def with_bonnet_and_wiper(pixels, lines):
    pixels, (height, width) = pixels.copy(), pixels.shape[:2]
    cv2.ellipse(pixels, (width // 2, height), (width // 2, height // 5), 0, 0, 360, (40, 60, 150), cv2.FILLED)
    cv2.line(pixels, (width * 2 // 3, height), (width * 2 // 5, height * 3 // 5), (15, 15, 15), width // 100)
    return pixels, lines


ALTERATIONS = {
    "Half the size": moved(0.5, 0.5),
    "Camera 0.9 m to the side": moved(shear=0.3),
    "Camera at half the height": moved(down=0.5),
    "Horizon near the top, track off centre": moved(window=(0.3, 0.38, 0.9, 1)),
    "Horizon low": moved(window=(0.1, 0, 0.9, 0.7)),
    "A quarter of the light, with noise": darkened,
    "Negative, so that rails are dark": lambda pixels, lines: (255 - pixels, lines),
    "Bonnet and wiper": with_bonnet_and_wiper,
}


def summary(scores):
    """The mean, how many pictures had no answer, and how many a wrong one."""
    given = [score for score in scores if score is not None]
    return sum(given) / len(scores), len(scores) - len(given), sum(score < 0.5 for score in given)


def row(name, scores):
    return Row(name, "{:.3f}; {} not found, {} wrong".format(*summary(scores)))


def scored(pictures):
    answers = ((find_rails(BgrPicture(pixels)), lines) for pixels, lines in pictures)
    return [span_iou(rails, lines) if rails else None for rails, lines in answers]


def simulated():
    for seed, scenario in enumerate(list(SCENARIOS)[: sized(None, 1)]):
        ride, follower = Ride(seed, fps=1, scenario=scenario), RailFollower()
        for index in range(len(ride)):
            rails = follower.update(BgrPicture(ride.frame(index)), index)
            yield span_iou(rails, true_lines(ride, index)) if rails else None


RIDES = {
    "Tram by day": "cab/tram/images/day",
    "Tram by night": "cab/tram/images/night",
    "Winter line": "cab/winter",
    "Station ride": "cab/ride",
}


def ridden(folder):
    """Each frame's corridor, and its rails when it is taken alone."""
    tracker = CorridorTracker(CabConfig(), None)
    for time, path in enumerate(list_pictures(data(folder))[: sized(None, 2)]):
        picture = read_picture(path)
        yield tracker.update(Frame(picture, time, time, time)), find_rails(picture)


def is_wrong(rails, corridor):
    near = rails.nearest(8)
    centres = corridor.centre_at(corridor.ground.scale_at(near.rows))
    half = corridor.ground.scale_at(near.rows) * rail_centres_m(CabConfig()) / 2
    return Rails(near.rows, centres - half, centres + half).apart_from(near) > 0.2


def rides():
    tram = Counter()
    for name, folder in RIDES.items():
        frames = list(ridden(folder))
        bases = Counter(corridor.basis for corridor, _ in frames)
        forks = sum(bool(corridor.branches) for corridor, _ in frames if corridor.basis == "seen")
        counts = ", ".join(f"{bases[basis]} {basis}" for basis in ("seen", "held", "assumed"))
        yield Row(f"{name}: the corridor", f"{counts}; {forks} with a branch")
        found = [(rails, corridor) for corridor, rails in frames if rails]
        wrong = sum(is_wrong(rails, corridor) for rails, corridor in found if corridor.basis == "seen")
        yield Row(f"{name}: each frame alone", f"{len(frames) - len(found)} not found, {wrong} wrong")
        if "tram" in folder:
            tram += bases
    yield Row("Tram: frames with the reason `no_rails`", 100 * tram["assumed"] / tram.total(), "%", at_most(5))


def run():
    cv2.setNumThreads(1)
    pictures = list(labelled(data()))[: sized(None, 2)]
    mean, _, wrong = summary(scored(pictures))
    yield Row("The labelled pictures: mean IoU", mean, "", at_least(0.9))
    yield Row("The labelled pictures: wrong answers", wrong, "", at_most(1))
    for name, alter in ALTERATIONS.items():
        yield row(name, scored(alter(*each) for each in pictures))
    yield row("Simulated: every scenario at 720p, to ten times the nearest distance", list(simulated()))
    paths = [path for part in ("train", "val") for path in list_pictures(data("coco/images") / part)][: sized(None, 9)]
    found = sum(find_rails(read_picture(path)) is not None for path in paths)
    yield Row("Rails found in COCO pictures, a few of which show a railway", f"{found} of {len(paths)}")
    yield from rides()
