"""Files that took long to make. A damaged one counts as absent, since a runtime might crash on it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from edge.core.errors import EdgeError
from edge.system.files import write_atomically

KEPT = 16
_HEADER = b"rail-edge engine 1\n"


def default_cache_dir() -> Path:
    """systemd's CacheDirectory= in the service, and the user's own otherwise."""
    try:
        return Path(os.environ.get("CACHE_DIRECTORY") or Path.home() / ".cache" / "rail-edge")
    except RuntimeError:
        raise EdgeError("this user has no home for the cache: set HOME or CACHE_DIRECTORY") from None


def read_sealed(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):  # A disk that has turned read-only still holds a good file.
        path.touch()
    content = stored[len(_seal(b"")) :]
    return content if stored.startswith(_seal(content)) else None


def write_sealed(path: Path, content: bytes) -> None:
    """The files of its kind that were used longest ago make room, and so does what a power cut has left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    by_last_use = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda each: each.stat().st_mtime, reverse=True)
    for unwanted in (*by_last_use[KEPT - 1 :], *path.parent.glob(".*.part")):
        unwanted.unlink(missing_ok=True)
    write_atomically(path, _seal(content) + content)


def _seal(content: bytes) -> bytes:
    return _HEADER + hashlib.sha256(content).digest()
