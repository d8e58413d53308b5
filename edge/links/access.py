"""Who may see the pages of a unit or of dispatch."""

import base64
import secrets
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from edge.config.links import is_loopback
from edge.core.errors import InputError
from edge.system.files import read_text

MIN_PASSWORD = 8
GUESSES_PER_MINUTE = 20
# A page loads nothing from elsewhere, and no other site may load or frame it.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def read_logins(path: Path) -> dict[str, str]:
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


class Refusal(Exception):
    """A request that is not served, with its HTTP status."""

    def __init__(self, status: int, reason: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.headers = headers or {}


class Gate:
    realm = "rail-edge"
    logins_option = "logins_file under [display]"

    def __init__(self, logins: dict[str, str] | None) -> None:
        self._logins = logins
        self._guesses: Counter[str] = Counter()
        self._minute = 0.0

    def admit(self, method: str, headers: Mapping[str, str], address: str) -> str | None:
        """The user's name, if there are logins. The headers' names are in lower case."""
        if method != "GET" and _is_from_elsewhere(headers):
            raise Refusal(403, "Another site may not send this form.")
        if self._logins:
            return self._user(headers.get("authorization"), address, self._logins)
        # Any site can point its own name at 127.0.0.1, and then read what a user's browser gets from there.
        host = headers.get("host", "")
        if not is_loopback(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].lower()):
            raise Refusal(403, f"Without {self.logins_option}, the pages answer only to localhost.")
        return None

    def _user(self, authorization: str | None, address: str, logins: dict[str, str]) -> str:
        if (minute := time.monotonic() // 60) != self._minute:
            self._minute, self._guesses = minute, Counter()
        if self._guesses[address] >= GUESSES_PER_MINUTE:
            raise Refusal(429, "Too many wrong passwords: wait a minute.", {"Retry-After": "60"})
        if authorization:
            try:
                name, _, password = base64.b64decode(authorization.partition(" ")[2]).decode().partition(":")
            except ValueError:
                name = password = ""
            if secrets.compare_digest(password.encode(), logins.get(name, "").encode()) and name in logins:
                return name
            self._guesses[address] += 1
        raise Refusal(401, "Log in.", {"WWW-Authenticate": f'Basic realm="{self.realm}", charset="UTF-8"'})


def _is_from_elsewhere(headers: Mapping[str, str]) -> bool:
    """Every browser sends one of these with a form; other programs carry nobody's login but their own."""
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
