"""Examples for line-scan mode: whole wagons from above, and the two stages of the bolt cascade."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from edge.core.picture import Region
from edge.linescan.inspection.bolts import bolt_view, group_views
from edge.simulator.datasets.examples import LabelledPicture, Size, cut
from edge.simulator.freight.consist import KINDS
from edge.simulator.freight.truth import Labelled
from edge.simulator.train import Train

_GROUP_JITTER = 0.07


def wagon_footage(seed: int) -> Train:
    return Train(seed, 12, "top", 512, kinds=(*KINDS, "open", "open"), objects=0.5)


def bolt_footage(seed: int) -> Train:
    return Train(seed, 12, "bogies", 512, missing_bolts=0.3)


def wagon_objects(seed: int, size: Size) -> Iterator[LabelledPicture]:
    random = np.random.default_rng([seed, 6])
    train = replace(_varied(random, wagon_footage(seed)), objects=random.choice([0.7, 3.5, 4.5]))
    for wagon in train.truth.wagons:
        yield _cut(train, Region(wagon.start, 0, wagon.end, train.height), size, wagon.objects)


def bolt_groups(seed: int, size: Size) -> Iterator[LabelledPicture]:
    train = _varied(np.random.default_rng([seed, 6]), bolt_footage(seed))
    for wagon in train.truth.wagons:
        for region in group_views(Region(wagon.start, 0, wagon.end, train.height), *size):
            yield _cut(train, region, size, (Labelled("group", group.box) for group in wagon.groups))


def bolts(seed: int, size: Size) -> Iterator[LabelledPicture]:
    """Groups that lack a bolt, as many that do not, and now and then a place that has no group."""
    random = np.random.default_rng([seed, 6])
    train = replace(_varied(random, bolt_footage(seed)), missing_bolts=1.0)
    for wagon in train.truth.wagons:
        for group in wagon.groups:
            if any(bolt.label == "missing" for bolt in group.bolts) or random.random() < 0.35:
                side = group.box[3] - group.box[1]
                box = group.box + side * random.uniform(-_GROUP_JITTER, _GROUP_JITTER, 4)
                if random.random() < 0.05:
                    box[::2] += side * random.uniform(1.5, 3)
                region = bolt_view(box.tolist(), Region(0, 0, train.lines, train.height), *size)
                yield _cut(train, region, size, (bolt for each in wagon.groups for bolt in each.bolts))


def _varied(random: np.random.Generator, train: Train) -> Train:
    return replace(
        train,
        wagons=5,
        locomotive=random.random() < 0.35,
        height=int(random.integers(384, 640)),
        grey=random.random() < 0.25,
        motion="varying" if random.random() < 0.2 else "steady",
        noise=random.uniform(1, 5),
    )


def _cut(train: Train, region: Region, size: Size, objects: Iterable[Labelled]) -> LabelledPicture:
    return cut(train.strip(region.x0, region.x1)[region.y0 : region.y1], region, size, objects)
