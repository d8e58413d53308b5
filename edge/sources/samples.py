"""Turns the buffers of one negotiated format into pictures."""

from typing import NamedTuple

import numpy as np

from edge.core.picture import Picture
from edge.sources.buffers import bytes_of, is_scarce
from edge.sources.files import as_eight_bits, believed_aspect
from edge.sources.gstreamer import Gst, GstVideo
from edge.sources.packed import PackedPicture, as_picture
from edge.sources.yuv import BT601, YuvPicture, yuv_to_bgr_matrix


class _Plane(NamedTuple):
    step_x: int = 1
    step_y: int = 1
    channels: int = 1
    dtype: str = "u1"


# GStreamer converts any other format to the nearest of these.
FORMATS = {
    "I420": (_Plane(), _Plane(2, 2), _Plane(2, 2)),
    "NV12": (_Plane(), _Plane(2, 2, channels=2)),
    "Y42B": (_Plane(), _Plane(2, 1), _Plane(2, 1)),
    "Y444": (_Plane(), _Plane(), _Plane()),
    "BGR": (_Plane(channels=3),),
    "RGB": (_Plane(channels=3),),
    **dict.fromkeys(("BGRx", "BGRA", "RGBx", "RGBA"), (_Plane(channels=4),)),
    "GRAY8": (_Plane(),),
    "GRAY16_LE": (_Plane(dtype="<u2"),),
}


class SampleFormat:
    def __init__(self, first: Gst.Sample, bit_depth: int | None, aspect_correction: float = 1.0) -> None:
        self.caps = first.get_caps()
        info = GstVideo.VideoInfo.new_from_caps(self.caps)
        self.frame_period = info.fps_d / info.fps_n if info.fps_n else None
        self._width, self._height = info.width, info.height
        self._pixel_aspect = believed_aspect(info.par_n * aspect_correction, info.par_d)
        self._format = info.finfo.name
        self._planes = FORMATS[self._format]
        self._offsets, self._strides = info.offset, info.stride
        self._matrix = _colour_matrix(info.colorimetry if "colorimetry=" in self.caps.to_string() else None)
        self._bit_depth = bit_depth
        self._copy = is_scarce(first.get_buffer())

    def picture(self, buffer: Gst.Buffer) -> Picture:
        picture = self._wrap(buffer)
        picture.pixel_aspect = self._pixel_aspect
        return picture

    def _wrap(self, buffer: Gst.Buffer) -> Picture:
        data = bytes_of(buffer, copy=self._copy)
        meta = GstVideo.buffer_get_video_meta(buffer)
        offsets, strides = (meta.offset, meta.stride) if meta else (self._offsets, self._strides)
        first, *chroma = (self._view(data, *layout) for layout in zip(self._planes, offsets, strides, strict=False))
        if chroma:
            return YuvPicture(first, chroma, self._matrix)
        if first.ndim == 2 or self._format == "BGR":
            return as_picture(as_eight_bits(first, self._bit_depth))
        return PackedPicture(first, self._format.replace("A", "x"))

    def _view(self, data: np.ndarray, plane: _Plane, offset: int, stride: int) -> np.ndarray:
        shape = (-(-self._height // plane.step_y), -(-self._width // plane.step_x), plane.channels)
        item = np.dtype(plane.dtype).itemsize
        view: np.ndarray = np.ndarray(shape, plane.dtype, data, offset, (stride, item * plane.channels, item))
        return view[..., 0] if plane.channels == 1 else view


def _colour_matrix(colours: GstVideo.VideoColorimetry | None) -> np.ndarray:
    # FFmpeg and OpenCV write and read untagged video as BT.601, whatever its size.
    if colours is None:
        return yuv_to_bgr_matrix(BT601, full_range=False)
    known, red, blue = GstVideo.video_color_matrix_get_Kr_Kb(colours.matrix)
    # The member's name, 0_255, is not an identifier.
    full_range = colours.range == getattr(GstVideo.VideoColorRange, "0_255")
    return yuv_to_bgr_matrix((red, blue) if known else BT601, full_range)
