"""A labelled picture, cut from a larger one as the unit would cut it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.core.picture import BgrPicture, Region
from edge.simulator.freight.truth import Labelled

Size = tuple[int, int]
"""The width and height of the model that is to be trained."""
_SLIVER_PX = 4


@dataclass(frozen=True)
class LabelledPicture:
    pixels: np.ndarray
    objects: list[Labelled]


def zoom_to(size: Size, region: Region) -> float:
    return min(size[0] / region.width, size[1] / region.height)


def cut(window: np.ndarray, region: Region, size: Size, objects: Iterable[Labelled]) -> LabelledPicture:
    """`window` has the region's pixels. It is scaled to fit the size, and not padded."""
    zoom, picture = zoom_to(size, region), BgrPicture(np.dstack([window] * 3) if window.ndim == 2 else window)
    width, height = max(round(region.width * zoom), 1), max(round(region.height * zoom), 1)
    example = LabelledPicture(np.empty((height, width, 3), np.uint8), [])
    picture.render(picture.whole, example.pixels)
    for each in objects:
        shares = np.clip(np.subtract(each.box, region[:2] * 2) / ((region.width, region.height) * 2), 0, 1)
        x0, y0, x1, y1 = (shares * ((width, height) * 2)).tolist()
        if min(x1 - x0, y1 - y0) >= _SLIVER_PX:
            example.objects.append(Labelled(each.label, (x0, y0, x1, y1)))
    return example
