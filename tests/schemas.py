"""Keeps what the daemon really publishes in step with the published schemas."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator
from pydantic import BaseModel

from edge.core.schemas import EVENTS, STATUS

SCHEMAS = Path(__file__).resolve().parents[1] / "docs/schemas"


@cache
def _validator(name):
    return Draft202012Validator(json.loads((SCHEMAS / f"{name}.json").read_text()))


def check_against_schema(body):
    """The schemas allow further fields, but a real event has none that they do not describe."""
    _validator(body.get("type", "status")).validate(body)
    typed = EVENTS[body["type"]].model_validate(body) if "type" in body else STATUS.validate_python(body)
    assert not (unknown := list(_undeclared(typed))), f"edge/core/schemas does not declare {unknown}"


def _undeclared(value):
    if isinstance(value, BaseModel):
        yield from value.model_extra
        value = vars(value)
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _undeclared(each)
