"""What the two models of the bolt cascade are shown. Training cuts its pictures in the same way."""

from collections.abc import Sequence

from edge.core.picture import Region
from edge.linescan.inspection.grid import spread, view_around

GROUP_OVERLAP = 0.25
BOLT_MARGIN = 0.15


def group_views(wagon: Region, width: int, height: int) -> list[Region]:
    """The wagon at its full height, in as many pieces of the model's shape as its length needs."""
    length = min(wagon.width, max(1, round(wagon.height * width / height)))
    return [
        Region(wagon.x0 + x, wagon.y0, wagon.x0 + x + length, wagon.y1)
        for x in spread(wagon.width, length, GROUP_OVERLAP)
    ]


def bolt_view(group: Sequence[float], strip: Region, width: int, height: int) -> Region:
    """The group with a margin, in the model's shape."""
    across, down = group[2] - group[0], group[3] - group[1]
    margins = 2 * BOLT_MARGIN * max(across, down)
    scale = max((across + margins) / width, (down + margins) / height)
    return view_around(group, width * scale, height * scale, strip)
