"""A folder of files under a quota."""

import errno
import re
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from edge.system.files import write_atomically

# The zero tells ours from a file that someone has named by its date.
_NUMBERED = re.compile(r"(0\d{7,})-.+")
# Events come first, so such a folder does not grow into the last of the disk.
RESERVE_BYTES = 200e6


class QuotaFolder:
    """Each name gets a running number in front, so the oldest go first whatever the clock does. Others' files stay.

    Files may be grouped in numbered folders, each of which goes with its last file.
    """

    def __init__(self, folder: Path, quota_bytes: float, leave_bytes: float = 0) -> None:
        self._folder = folder
        self._quota_bytes = quota_bytes
        self._leave_bytes = leave_bytes
        self._lock = threading.Lock()
        numbered = _numbered_in(folder)
        groups = [path for _, path in numbered if path.is_dir()]
        numbered = sorted(numbered + [each for group in groups for each in _numbered_in(group)])
        self._last_number = numbered[-1][0] if numbered else 0
        self._files = {path: path.stat().st_size for _, path in numbered if not path.is_dir()}
        self._used_bytes = sum(self._files.values())
        self._drafts = [draft for each in (folder, *groups) for draft in each.glob(".*.part")]
        """What a power cut has left."""

    def reserve(self, name: str, group: Path | None = None) -> Path:
        """Where a file will be, for `fill`, or a group of them. This does not touch the disk."""
        with self._lock:
            self._last_number += 1
            return (group or self._folder) / f"0{self._last_number:07d}-{name}"

    def fill(self, path: Path, data: bytes) -> None:
        """It may be filled again. Raises OSError if there is no room. One thread at a time may write."""
        if len(data) > self._quota_bytes:
            raise OSError(errno.EDQUOT, "it is larger than the whole quota")
        self._folder.mkdir(parents=True, exist_ok=True)
        while self._drafts:
            self._drafts.pop().unlink(missing_ok=True)
        spare_bytes = max(shutil.disk_usage(self._folder).free - RESERVE_BYTES - self._leave_bytes, 0)
        room_bytes = min(self._quota_bytes, self._used_bytes + spare_bytes)
        if len(data) > room_bytes:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        growth_bytes = len(data) - self._files.get(path, 0)
        while self._used_bytes + growth_bytes > room_bytes:
            oldest = next(each for each in self._files if each != path)
            oldest.unlink(missing_ok=True)
            self._used_bytes -= self._files.pop(oldest)
            if oldest.parent != self._folder:
                with suppress(OSError):
                    oldest.parent.rmdir()
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
        self._files[path] = len(data)
        self._used_bytes += growth_bytes

    def put(self, name: str, data: bytes) -> Path:
        self.fill(path := self.reserve(name), data)
        return path


def _numbered_in(folder: Path) -> list[tuple[int, Path]]:
    return [(int(match[1]), path) for path in folder.glob("*") if (match := _NUMBERED.fullmatch(path.name))]
