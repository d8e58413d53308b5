"""What is at each address. A page asks for news and pictures, and the answer waits until there is something new."""

import json
import os
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from edge.core.errors import InputError
from edge.core.status import UnitStatus
from edge.core.wording import STATE_COLOURS, STATE_INKS
from edge.links.access import Refusal
from edge.service.display.view import ModeView, Query, Subject

FOLDER = Path(__file__).with_name("pages")
KINDS = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
JSON = "application/json"
# With nothing new, an answer goes after this long, to show that the unit lives.
HEARTBEAT_S = 0.2
# A waiting viewer looks this often. Waking it instead would be work for the frames' thread.
LOOK_S = 0.01
# Other questions can be costly, so they are answered one at a time, and this far apart.
ANSWER_PAUSE_S = 0.05
NICENESS = 5


@dataclass(frozen=True)
class Reply:
    body: bytes
    kind: str = JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Site:
    def __init__(self, view: ModeView, status: UnitStatus, **values: Any) -> None:
        """`values` are for the templates."""
        self._view = view
        self._status = status
        self._painter = Painter()
        self._answering = threading.Lock()
        templates = Environment(loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined)
        values |= {"colours": STATE_COLOURS, "inks": STATE_INKS}
        self.files = {
            f"/{path.name}": Reply(path.read_bytes(), KINDS[path.suffix])
            for path in FOLDER.iterdir()
            if path.suffix in KINDS
        } | {
            path: Reply(templates.get_template(f"{name}.jinja").render(values).encode(), KINDS[Path(name).suffix])
            for path, name in (view.pages | {"/colours.css": "colours.css"}).items()
        }

    def answer(self, path: str, query: Query) -> Reply:
        try:
            if path == "/news":
                return _when_new(self._news, query)
            if path == "/picture":
                return _when_new(lambda: self._painter.paint(self._view.subject(query)), query, may_skip=True)
            if path in self._view.answers:
                with self._answering:
                    time.sleep(ANSWER_PAUSE_S)
                    return Reply(json.dumps(self._view.answers[path](query)).encode())
        except InputError as error:
            raise Refusal(400, str(error)) from None
        raise Refusal(404, "There is no such page.")

    def rest(self) -> None:
        self._painter.rest()

    def _news(self) -> tuple[str, bytes]:
        news = self._view.news(self._status.assess())
        return f"{zlib.crc32(repr(news | {'figures': None}).encode()):x}", json.dumps(news).encode()


def _when_new(look: Callable[[], tuple[str, bytes]], query: Query, *, may_skip: bool = False) -> Reply:
    """The page adds `Waited` to the time at which it asked. So it knows an answer's age without the unit's clock."""
    asked = time.monotonic()
    while True:
        waited_s = time.monotonic() - asked
        version, body = look()
        is_new = version != query.get("known")
        if is_new or waited_s >= HEARTBEAT_S:
            headers = {"Version": version, "Waited": str(int(waited_s * 1000))}
            return Reply(b"null" if may_skip and not is_new else body, headers=headers)
        time.sleep(LOOK_S)


class Painter:
    """Makes one picture at a time, at a low priority, and only when a viewer asks."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # On Linux, `nice` concerns the calling thread alone.
        self._pool = ThreadPoolExecutor(1, "pictures", initializer=os.nice, initargs=(NICENESS,))
        self._painted: dict[str, tuple[str, bytes, float]] = {}

    def paint(self, subject: Subject) -> tuple[str, bytes]:
        """Its version and its JSON."""
        with self._lock:
            version, body, due = self._painted.get(subject.kind, ("", b"", 0.0))
            if version != subject.version and (now := time.monotonic()) >= due:
                version, body = subject.version, json.dumps(self._pool.submit(subject.paint).result()).encode()
                self._painted[subject.kind] = version, body, now + subject.period_s
        return f"{subject.kind}/{version}", body

    def rest(self) -> None:
        with self._lock:
            self._painted.clear()
