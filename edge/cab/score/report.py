"""One page that needs no other file, with a picture of every miss and false alarm. Pictures wait on disk."""

import mmap
from base64 import b64encode
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, cast

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined

from edge.cab.score.summary import notes, summary
from edge.cab.score.totals import Score
from edge.cab.video import annotated, frame_notes
from edge.config import CabConfig
from edge.core.errors import EdgeError, InputError
from edge.core.picture import Frame, encode_jpeg
from edge.core.state import metres
from edge.core.version import __version__
from edge.core.wording import STATE_COLOURS, clock
from edge.system.files import write_atomically

PICTURE_WIDTH_PX = 1280


class ScoreReport:
    def __init__(self, path: Path, truth: Path) -> None:
        if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
            raise InputError(f"{path}: a report is a file whose name ends in .html")
        self._path, self._truth, self._numbers = path, truth, count()
        try:
            self._pictures = TemporaryDirectory(prefix=".pictures-", dir=path.parent)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def photograph(self, config: CabConfig, frame: Frame, record: dict[str, Any]) -> Path:
        pixels = annotated(frame.picture, record, config, frame_notes(frame))
        if (shrink := PICTURE_WIDTH_PX / pixels.shape[1]) < 1:
            pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        path = Path(self._pictures.name) / f"{next(self._numbers)}.jpg"
        path.write_bytes(encode_jpeg(pixels))
        return path

    def write(self, scores: list[Score]) -> None:
        records = [each.to_record() for each in scores]
        loader = PackageLoader(__package__, ".")
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        parts = templates.get_template("report.html.jinja").generate(
            truth=self._truth.name,
            version=__version__,
            scores=list(zip(scores, records, strict=True)),
            summary=summary(records),
            notes=notes(records),
            colours=STATE_COLOURS,
            clock=clock,
            metres=metres,
            embedded=lambda picture: b64encode(picture.read_bytes()).decode(),
        )
        try:
            with TemporaryFile(dir=self._path.parent) as file:
                file.writelines(part.encode(errors="replace") for part in parts)  # A file's name need not be UTF-8.
                file.flush()
                with mmap.mmap(file.fileno(), 0) as page:
                    write_atomically(self._path, cast(bytes, page))
        except OSError as error:
            raise EdgeError(f"cannot write {self._path}: {error.strerror}") from None

    def close(self) -> None:
        self._pictures.cleanup()
