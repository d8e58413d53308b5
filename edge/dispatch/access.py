"""Puts the gate before the pages and their buttons."""

from pathlib import Path

from fastapi import HTTPException, Request

from edge.config.links import is_loopback
from edge.core.errors import InputError
from edge.links.access import Gate, Refusal, read_logins


def logins_for(host: str, path: Path | None) -> dict[str, str] | None:
    if not path and not is_loopback(host):
        raise InputError(f"other machines can reach --host {host!r}, so it needs --logins FILE")
    return read_logins(path) if path else None


class DispatchGate(Gate):
    """Called with each request, it returns the dispatcher's name, if there are logins."""

    realm = "dispatch"
    logins_option = "--logins"

    async def __call__(self, request: Request) -> str | None:
        try:
            return self.admit(request.method, request.headers, request.client.host if request.client else "")
        except Refusal as refusal:
            raise HTTPException(refusal.status, str(refusal), refusal.headers) from None
