"""Who may see the pages and press their buttons."""

import base64
import secrets
import time
from collections import Counter
from pathlib import Path

from fastapi import HTTPException, Request

from edge.config.links import is_loopback
from edge.core.errors import InputError
from edge.system.files import read_text

MIN_PASSWORD = 8
GUESSES_PER_MINUTE = 20


def logins_for(host: str, path: Path | None) -> dict[str, str] | None:
    if not path and not is_loopback(host):
        raise InputError(f"other machines can reach --host {host!r}, so it needs --logins FILE")
    return _read_logins(path) if path else None


def _read_logins(path: Path) -> dict[str, str]:
    logins = {}
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if line and not line.startswith("#"):
            name, _, password = (part.strip() for part in line.partition(":"))
            if not name or not name.isprintable() or name in logins or len(password) < MIN_PASSWORD:
                raise InputError(
                    f"{path}, line {number}: should be NAME:PASSWORD, with a name that no other line has "
                    f"and a password of {MIN_PASSWORD} characters or more"
                )
            logins[name] = password
    if not logins:
        raise InputError(f"{path} has no NAME:PASSWORD line")
    return logins


class Gate:
    """Called with each request, it returns the dispatcher's name, if there are logins."""

    def __init__(self, logins: dict[str, str] | None) -> None:
        self._logins = logins
        self._guesses: Counter[str] = Counter()
        self._minute = 0.0

    async def __call__(self, request: Request) -> str | None:
        if request.method != "GET" and _is_from_elsewhere(request):
            raise HTTPException(403, "Another site may not send this form.")
        if self._logins:
            return self._dispatcher(request, self._logins)
        # Any site can point its own name at 127.0.0.1, and then read what a dispatcher's browser gets from there.
        host = request.headers.get("host", "")
        if not is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].lower()):
            raise HTTPException(403, "Without --logins, the pages answer only to localhost.")
        return None

    def _dispatcher(self, request: Request, logins: dict[str, str]) -> str:
        if (minute := time.monotonic() // 60) != self._minute:
            self._minute, self._guesses = minute, Counter()
        address = request.client.host if request.client else ""
        if self._guesses[address] >= GUESSES_PER_MINUTE:
            raise HTTPException(429, "Too many wrong passwords: wait a minute.", {"Retry-After": "60"})
        if header := request.headers.get("authorization"):
            try:
                name, _, password = base64.b64decode(header.partition(" ")[2]).decode().partition(":")
            except ValueError:
                name = password = ""
            if secrets.compare_digest(password.encode(), logins.get(name, "").encode()) and name in logins:
                return name
            self._guesses[address] += 1
        raise HTTPException(401, "Log in.", {"WWW-Authenticate": 'Basic realm="dispatch", charset="UTF-8"'})


def _is_from_elsewhere(request: Request) -> bool:
    """Every browser sends one of these with a form; other programs carry nobody's login but their own."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
