"""Failures that are reported as one message and an exit status, never as a traceback."""


class EdgeError(Exception):
    """The work failed."""

    exit_status = 1


class InputError(EdgeError):
    """A file, an option or a setting is wrong. The message names it and says how to mend it."""

    exit_status = 2


class BadSentence(ValueError):
    """A line from a serial port or a log is not believed. The message says why."""


def reason_of(error: BaseException) -> str:
    """Fit for an event: a library's message might quote a password."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, EdgeError) else type(error).__name__
