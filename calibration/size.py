"""A network's input size, as users type it."""

import re

from edge.core.errors import InputError

MIN_SIDE = 32
MAX_SIDE = 4096


def parse_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,9})(?:[x\u00d7*,](\d{1,9}))?", text.lower().replace(" ", ""))
    if not sides or not all(MIN_SIDE <= int(side) <= MAX_SIDE for side in sides.groups(sides[1])):
        raise InputError(f"--size is HEIGHTxWIDTH, each from {MIN_SIDE} to {MAX_SIDE}, such as 384x640; not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])
