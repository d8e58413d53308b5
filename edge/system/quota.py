"""A folder of files under a quota."""

import errno
import re
import shutil
import threading
from pathlib import Path

from edge.system.files import write_atomically

# The zero tells ours from a file that someone has named by its date.
_NUMBERED = re.compile(r"(0\d{7,})-.+")
# Events come first, so such a folder does not grow into the last of the disk.
RESERVE_BYTES = 200e6


class QuotaFolder:
    """Each name gets a running number in front, so the oldest go first whatever the clock does. Others' files stay."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._folder = folder
        self._quota_bytes = quota_bytes
        self._lock = threading.Lock()
        names = [path.name for path in folder.glob("*")]
        numbered = sorted((int(match[1]), name) for name in names if (match := _NUMBERED.fullmatch(name)))
        self._last_number = numbered[-1][0] if numbered else 0
        self._files = {folder / name: (folder / name).stat().st_size for _, name in numbered}
        self._used_bytes = sum(self._files.values())
        self._drafts = list(folder.glob(".*.part"))
        """What a power cut has left."""

    def reserve(self, name: str) -> Path:
        """Where a file will be, for `fill`. This does not touch the disk."""
        with self._lock:
            self._last_number += 1
            return self._folder / f"0{self._last_number:07d}-{name}"

    def fill(self, path: Path, data: bytes) -> None:
        """It may be filled again. Raises OSError if there is no room. One thread at a time may write."""
        if len(data) > self._quota_bytes:
            raise OSError(errno.EDQUOT, "it is larger than the whole quota")
        self._folder.mkdir(parents=True, exist_ok=True)
        while self._drafts:
            self._drafts.pop().unlink(missing_ok=True)
        spare_bytes = max(shutil.disk_usage(self._folder).free - RESERVE_BYTES, 0)
        room_bytes = min(self._quota_bytes, self._used_bytes + spare_bytes)
        if len(data) > room_bytes:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        growth_bytes = len(data) - self._files.get(path, 0)
        while self._used_bytes + growth_bytes > room_bytes:
            oldest = next(each for each in self._files if each != path)
            oldest.unlink(missing_ok=True)
            self._used_bytes -= self._files.pop(oldest)
        write_atomically(path, data)
        self._files[path] = len(data)
        self._used_bytes += growth_bytes

    def put(self, name: str, data: bytes) -> Path:
        self.fill(path := self.reserve(name), data)
        return path
