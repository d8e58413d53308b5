"""Engines on disk. One takes many minutes to build, and fits only its graph, GPU and TensorRT version."""

import fcntl
import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from edge.model.backends.base import BuildInterrupted, GraphRefused
from edge.model.backends.sealed_files import default_cache_dir, read_sealed, write_sealed
from edge.system.files import write_atomically

log = logging.getLogger(__name__)

Engine = TypeVar("Engine")

_may_build = ContextVar("may_build", default=True)


@contextmanager
def stored_engines_only() -> Iterator[None]:
    """For a thread that keeps watch, which a build would blind."""
    before = _may_build.set(False)
    try:
        yield
    finally:
        _may_build.reset(before)


def forget_interruptions(cache_dir: Path | None) -> None:
    """For someone who is there to wait for the builds."""
    for marker in (cache_dir or default_cache_dir()).glob("engines/*.interrupted"):
        marker.unlink(missing_ok=True)


class EngineCache:
    def __init__(
        self,
        cache_dir: Path | None,
        graph: bytes,
        platform: str,
        recipe: str,
        *,
        has_fallback: bool,
        kind: str = "engines",
    ) -> None:
        self._folder = (cache_dir or default_cache_dir()) / kind
        self._graph = graph
        self._has_fallback = has_fallback
        self.path = self._folder / f"{_digest(f'{platform} {recipe}'.encode() + graph)}.engine"
        self.timing_cache = self._folder / f"{_digest(platform.encode())}.tactics"

    def open(self, build: Callable[[bytes], bytes], load: Callable[[bytes], Engine | None]) -> Engine:
        """Load the stored engine, building it first if it is absent, damaged or no longer accepted."""
        if (engine := self._stored(load)) is not None:
            return engine
        if not _may_build.get():
            raise GraphRefused("it has not been built, or the GPU does not load it")
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / "lock").open("a") as lock:
            # One build at a time, and the one that was waited for may have been this one.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if (engine := self._stored(load)) is None:
                if self.path.exists():
                    log.warning("the stored engine %s is damaged or stale", self.path)
                engine = load(self._build(build))
        if engine is None:
            raise GraphRefused("the GPU does not load what has just been built for it")
        return engine

    def _stored(self, load: Callable[[bytes], Engine | None]) -> Engine | None:
        plan = read_sealed(self.path)
        return load(plan) if plan else None

    def _build(self, build: Callable[[bytes], bytes]) -> bytes:
        # Otherwise every start would spend blind minutes on the same refusal before it stepped down.
        refusal = self.path.with_suffix(".refused")
        if refusal.exists():
            raise GraphRefused(f"{refusal.read_text(errors='replace')} (to try again, delete {refusal})")
        interruption = self.path.with_suffix(".interrupted")
        if interruption.exists() and not _is_due_again(interruption):
            raise BuildInterrupted("its build keeps being interrupted; a later start tries again, as does `edge build`")
        try:
            plan = build(self._graph)
        except GraphRefused as error:
            if self._has_fallback and isinstance(error, BuildInterrupted):
                interruption.touch()
            elif self._has_fallback:
                write_atomically(refusal, str(error).encode())
            raise
        write_sealed(self.path, plan)
        interruption.unlink(missing_ok=True)
        return plan


def _is_due_again(interruption: Path) -> bool:
    """At the 1st, 2nd, 4th, 8th... start after it, since the unit is blind for as long as each attempt takes."""
    with interruption.open("ab") as tally:
        tally.write(b".")
        return tally.tell().bit_count() == 1


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
