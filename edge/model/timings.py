"""What `edge-bench` has measured on this machine. INT8 is not the faster engine on every GPU."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from edge.model.backends.base import Backend, Runnable
from edge.model.backends.sealed_files import default_cache_dir, read_sealed, write_sealed


@dataclass(frozen=True)
class Timings:
    path: Path
    milliseconds: dict[str, float | None]
    """From frame to boxes, by precision. None marks an engine that ran and gave wrong answers."""

    @classmethod
    def recall(cls, network: Runnable, kind: type[Backend], batch: int, cache_dir: Path | None) -> "Timings":
        key = hashlib.sha256(repr((network.id, kind.name, kind.platform(), batch)).encode()).hexdigest()[:24]
        path = (cache_dir or default_cache_dir()) / "timings" / f"{key}.timings"
        return cls(path, json.loads(read_sealed(path) or "{}"))

    def record(self, precision: str, milliseconds: float | None) -> None:
        write_sealed(self.path, json.dumps(self.milliseconds | {precision: milliseconds}).encode())

    def ranked(self, usual: list[str]) -> list[str]:
        """The fastest that passed comes first, unless the usual first is unmeasured. Those that failed come last."""
        failed = [each for each in usual if self.milliseconds.get(each, 0) is None]
        others = [each for each in usual if each not in failed]
        passed = {each: measured for each in others if (measured := self.milliseconds.get(each))}
        if others and others[0] in passed:
            fastest = min(passed, key=passed.__getitem__)
            others.sort(key=lambda each: each != fastest)
        return others + failed

    def in_words(self) -> str | None:
        results = [
            f"{precision} failed" if measured is None else f"{precision} took {measured:.3g} ms"
            for precision, measured in self.milliseconds.items()
        ]
        return f"in edge-bench, {' and '.join(results)}" if results else None
