"""The annotated video: the footage, with the records that the service published drawn on it."""

from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from edge.cab.video import AnnotatedVideo
from edge.cli.demo.footage import Footage
from edge.config import CabConfig
from edge.sources import read_frames


def write_video(path: Path, footage: Footage, records: dict[int, dict[str, Any]]) -> None:
    """It runs at the footage's own speed. A frame that has no record shows the one before."""
    first = min(records)
    record = records[first]
    with (
        closing(read_frames(footage.source)) as frames,
        closing(AnnotatedVideo(path, footage.own_fps, CabConfig(), footage.caption)) as video,
    ):
        for frame in islice(frames, first, max(records) + 1):
            record = records.get(frame.index, record)
            video.add(frame.picture, record)
