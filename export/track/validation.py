"""Scores a network on frames and things that it has not learnt from. The reader's thresholds come from this."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from edge.cab.track import reader
from edge.cab.track.reader import TrackReading, read_track
from edge.core.picture import BgrPicture
from edge.model.executor import Executor
from export.track.faults import expose
from export.track.marks import MARKS
from export.track.paints import Paints
from export.track.samples import put, staged, strayed
from export.track.scenes import SPAN_M, Scene
from export.track.stage import Stage
from export.track.things import Sprite

THRESHOLDS = (0.2, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SPANS_PX = (50, 30, 22, 16)
# A blockage is the thing if their scales differ by less than this factor.
SAME_PLACE = 1.35
TRIALS = 400
# A stout thing fills this share of the square around it.
STOUT = 0.45


def read(network: Executor, stage: Stage) -> TrackReading:
    strip, _ = strayed(stage, stray=False)
    answers = network.run({"strip": strip.tensor(BgrPicture(stage.pixels))})
    return read_track(strip, answers["cells"], answers["rails"])


def report(network: Executor, scenes: Sequence[Scene], sprites: Sequence[Sprite], paints: Paints) -> Iterator[str]:
    """Lines of a table: the share of pictures with a blockage at each threshold."""

    def line(name: str, scores: Sequence[float]) -> str:
        return f"{name:38}" + "".join(f"{np.mean(np.array(scores) >= each):7.1%}" for each in THRESHOLDS)

    def restaged(scene: Scene, marked: bool = False) -> Stage:
        stage = staged(scene, paints)
        for draw, share in MARKS:
            if marked and paints.odds(share):
                draw(stage)
        return stage

    def exposed(stage: Stage) -> Stage:
        expose(stage)
        return stage

    yield " " * 38 + "".join(f"{each:7}" for each in THRESHOLDS)
    for name, stages in (
        ("clear, as filmed", (Stage(each, paints) for each in scenes)),
        ("clear, as by other cameras", (exposed(restaged(each)) for each in [*scenes] * 3)),
        ("clear, with drawn marks", (exposed(restaged(each, marked=True)) for each in [*scenes] * 2)),
    ):
        readings = [read(network, stage) for stage in stages]
        free = np.mean([(each.free_scale or np.inf) * SPAN_M <= reader.LEAST_SPAN_PX * 1.25 for each in readings])
        yield line(name, [_score(each) for each in readings]) + f"  of {len(readings)}; {free:.0%} free to the end"
    stout = [each.pixels for each in sprites if each.pixels[..., 3].sum() > STOUT * 255 * max(each.pixels.shape) ** 2]
    kinds = {"a thing": sprites, "a stout one of 0.5 m": [Sprite(each, (0.5, 0.5)) for each in stout] or sprites}
    for (kind, things), span in product(kinds.items(), SPANS_PX):
        scores = []
        for _ in range(min(TRIALS, 4 * len(scenes))):
            stage = restaged(paints.choice(scenes))
            if stage.scene.near_span > span * 1.1 and put(stage, paints.choice(things), span, paints(-1.3, 1.3)):
                reading = read(network, exposed(stage))
                if span / SPAN_M > reading.strip.far_scale * 1.1 and not stage.unreadable.any():
                    scores.append(_score(reading, span / SPAN_M))
        if scores:
            yield line(f"{kind}, span {span} px", scores) + f"  of {len(scores)}"


def _score(reading: TrackReading, scale: float | None = None) -> float:
    counted = [each for each in reading.blockages if not scale or 1 / SAME_PLACE < each.scale / scale < SAME_PLACE]
    return max((each.score for each in counted), default=0)
