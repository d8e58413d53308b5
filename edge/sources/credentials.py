"""Keeps a camera's user name and password out of everything that is shown or stored."""

import re
from urllib.parse import unquote

# Greedy, because people write '@', '/' and spaces in passwords without escaping them.
_LOGIN_IN_ADDRESS = re.compile(r"(\w+://)(?:(?!\w+://).)*@")
_LOGIN_AS_SETTING = re.compile(
    r"""(?<![a-z])(user(?:-?id|name)?|(?:user|proxy)-pw|pass(?:word|wd|phrase)?|pwd|token|auth)"""
    r"""\s*=\s*("(?:\\.|[^"])*"|'[^']*'|[^\s&]*)""",
    re.IGNORECASE,
)
_HOST_THEN_PATH = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:\d+)?/")
"""The start of an address that has no login, whatever its path holds."""


def redact(text: str) -> str:
    return _LOGIN_IN_ADDRESS.sub(r"\1", _LOGIN_AS_SETTING.sub(r"\1=***", text))


def split_login(address: str) -> tuple[str, str, str]:
    """The address without its login, the user name and the password."""
    scheme, _, rest = address.partition("://")
    if _HOST_THEN_PATH.match(rest):
        return address, "", ""
    login, _, location = rest.rpartition("@")
    user, _, password = login.partition(":")
    return f"{scheme}://{location}", unquote(user), unquote(password)
