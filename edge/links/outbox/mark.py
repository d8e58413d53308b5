"""A few bytes beside the outbox that say what it should hold, for the day when it does not."""

import json
import os
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edge.links.outbox.layout import FORMAT_VERSION, Damage, seal, unseal

# One sector, always overwritten in place: that needs no room on a full disk.
FILE_BYTES = 512
MAX_STREAMS = 6


@dataclass(frozen=True)
class Mark:
    stream: str
    owed: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The lowest unsent seq and the last seq of the present stream and of each that has unsent events, oldest first."""
    unsent_events: int = 0
    unsent_pictures: int = 0
    first_event: int = 0
    first_picture: int = 0
    """Every one with a lower id has been sent."""
    version: int = FORMAT_VERSION

    @property
    def last_seq(self) -> int:
        return self.owed.get(self.stream, (1, 0))[1]

    def following(self, database: sqlite3.Connection) -> "Mark":
        stream, last_seq, _ = read_stream(database)
        oldest = "SELECT id, stream, seq FROM messages WHERE is_picture = ? AND sent IS NULL ORDER BY id LIMIT 1"
        event, picture = (database.execute(oldest, (is_picture,)).fetchone() for is_picture in (False, True))
        unsent = [count for (count,) in database.execute("SELECT unsent FROM totals ORDER BY is_picture")]
        if [bool(count) for count in unsent] != [bool(event), bool(picture)] or not all(map(_is_count, unsent)):
            raise Damage("its totals are wrong")
        head, first_seq = event[1:] if event else (stream, last_seq + 1)
        if not isinstance(head, str) or not _is_count(first_seq):
            raise Damage("its oldest event has no number")
        owed = self.owed | {stream: (1, last_seq)}
        names = list(owed)[list(owed).index(head) if head in owed else 0 :]
        owed = {name: (first_seq if name == head else owed[name][0], owed[name][1]) for name in names[-MAX_STREAMS:]}
        unused_id = next_id(database)
        return Mark(stream, owed, *unsent, *(each[0] if each else unused_id for each in (event, picture)))

    def save(self, path: Path, sync: bool) -> None:
        """It may lag behind the outbox, so a failure to write it is none of the caller's."""
        content = json.dumps(vars(self), separators=(",", ":")).encode().ljust(FILE_BYTES - 8)
        with suppress(OSError), path.open("r+b" if path.exists() else "wb", buffering=0) as file:
            file.write(seal(content))
            if sync:
                os.fsync(file)

    @classmethod
    def load(cls, path: Path) -> "Mark | None":
        try:
            fields = json.loads(unseal(path.read_bytes()[:FILE_BYTES]))
        except (OSError, Damage, ValueError):
            return None
        return cls(**fields) if fields["version"] == FORMAT_VERSION else None


def read_stream(database: sqlite3.Connection) -> tuple[str, int, str]:
    """Its id, its last seq and the hardware that it belongs to."""
    row = database.execute("SELECT id, last_seq, hardware, running_s FROM stream").fetchone()
    if not row or [type(value) for value in row] != [str, int, str, float]:
        raise Damage("its stream is unreadable")
    return row[:3]


def next_id(database: sqlite3.Connection) -> int:
    return database.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence").fetchone()[0]


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 0
