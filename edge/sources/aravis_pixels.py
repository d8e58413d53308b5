"""GenICam's pixel formats as 8-bit grey or BGR."""

import math
import re

import cv2
import numpy as np

from edge.core.errors import InputError
from edge.sources.files import demosaic, to_eight_bits

_NAME = re.compile(
    r"(?P<layout>Mono|Bayer(RG|GR|GB|BG)|RGB[aA]?|BGR[aA]?)(?P<depth>8|10|12|14|16)(?P<packing>Packed|p)?"
)
_BAYER = {"BayerRG": "RGGB", "BayerGR": "GRBG", "BayerGB": "GBRG", "BayerBG": "BGGR"}
_TO_BGR = {"RGB": cv2.COLOR_RGB2BGR, "RGBA": cv2.COLOR_RGBA2BGR, "BGRA": cv2.COLOR_BGRA2BGR}


class PixelFormat:
    def __init__(self, name: str, bit_depth: int | None, camera: str) -> None:
        if not (parts := _NAME.fullmatch(name)) or (parts["packing"] == "p" and parts["depth"] not in ("10", "12")):
            raise InputError(f"{camera}: {name} pixels are not supported: set PixelFormat to Mono, Bayer, RGB or BGR")
        layout, depth = parts["layout"], int(parts["depth"])
        is_colour = layout[:3] in ("RGB", "BGR")
        self._channels = len(layout) if is_colour else 1
        self._bayer, self._conversion = _BAYER.get(layout), _TO_BGR.get(layout.upper())
        # Of a colour format, "Packed" says only that the channels are interleaved.
        self._packing = None if is_colour and parts["packing"] == "Packed" else parts["packing"]
        self._bits = {"Packed": 12, "p": depth}.get(self._packing or "", 8 if depth == 8 else 16)
        self._depth = bit_depth if depth == 16 and bit_depth else depth

    def unpack(self, data: bytes, width: int, height: int, padding: int = 0) -> np.ndarray | None:
        """Only the rows that were received, or None if there is not one."""
        row_bits = width * self._channels * self._bits + 8 * padding
        rows = min(height, 8 * len(data) // row_bits)
        if not rows:
            return None
        raw = np.frombuffer(data, np.uint8, math.ceil(rows * row_bits / 8))
        if padding:
            raw = raw.reshape(rows, -1)[:, :-padding].ravel()
        shape = (rows, width, self._channels) if self._channels > 1 else (rows, width)
        if self._bits == 16:
            pixels = to_eight_bits(raw.view("<u2").reshape(shape), self._depth)
        else:
            pixels = (self._high_bytes(raw) if self._packing else raw)[: math.prod(shape)].reshape(shape)
        if self._bayer:
            return demosaic(pixels, self._bayer)
        return pixels if self._conversion is None else cv2.cvtColor(pixels, self._conversion)

    def _high_bytes(self, raw: np.ndarray) -> np.ndarray:
        group_bytes = math.lcm(self._bits, 8) // 8
        groups = np.pad(raw, (0, -len(raw) % group_bytes)).reshape(-1, group_bytes)
        if self._packing == "Packed":  # Two pixels' low bits share the byte between their high ones.
            return groups[:, ::2].ravel()
        samples = []
        for first_bit in range(self._bits - 8, 8 * group_bytes, self._bits):
            byte, shift = divmod(first_bit, 8)
            samples.append(groups[:, byte] >> shift | groups[:, byte + 1] << 8 - shift if shift else groups[:, byte])
        return np.stack(samples, axis=1).ravel()
