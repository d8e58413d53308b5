"""Reads an outbox from outside the service, which may be running."""

import sqlite3
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from edge.core.errors import EdgeError, InputError
from edge.links.outbox.layout import FILE_NAME, FORMAT_VERSION, Message, read_message
from edge.links.outbox.mark import read_stream

PATIENCE_S = 30
# The service cannot write during a read, so each is short.
ROWS_AT_ONCE = 1000


def copies(folder: Path, stream: str | None, numbers: range, pictures: bool) -> Generator[Message, None, None]:
    """The events that it still has of a stream, by default the present one, and then their pictures."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise InputError(f"there is no outbox in {folder}")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=PATIENCE_S, uri=True)) as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
                raise EdgeError(f"{path} has format {version}, and this release reads format {FORMAT_VERSION}")
            wanted = stream or read_stream(database)[0], numbers.start, numbers.stop
            ends = "SELECT (SELECT min(id) FROM messages), (SELECT max(id) FROM messages)"
            first, last = (each or 0 for each in database.execute(ends).fetchone())
            listing = (
                "SELECT is_picture, id FROM messages WHERE id >= ? AND id < ? AND stream = ? AND seq >= ? AND seq < ?"
            )
            found = [
                row
                for start in range(first, last + 1, ROWS_AT_ONCE)
                for row in database.execute(listing, (start, start + ROWS_AT_ONCE, *wanted))
            ]
            for _, number in sorted(row for row in found if pictures or not row[0]):
                for (sealed,) in database.execute("SELECT sealed FROM payloads WHERE id = ?", (number,)).fetchall():
                    yield read_message(sealed)
    except sqlite3.Error as error:
        raise EdgeError(f"cannot read {path}: {error}") from None
