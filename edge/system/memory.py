"""The process's own memory."""

import ctypes
import os
from pathlib import Path

M_ARENA_MAX = -8


def share_arenas() -> None:
    """Each reconnection starts threads, and glibc would give them up to eight arenas a core, which all stay grown."""
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def release_memory() -> None:
    """Compiling a graph, a reconnection or a clip frees much memory, which the allocator would keep for good."""
    ctypes.CDLL(None).malloc_trim(0)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
