import struct

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.sources import files, read_frames
from edge.sources.files import as_bgr, list_pictures, read_picture

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32)
PLAIN = np.dstack([GREY] * 3)


def in_16_bits(pixels, depth):
    return np.round(pixels / 255 * (2**depth - 1)).astype(np.uint16)


@pytest.mark.parametrize(
    ("pixels", "bit_depth"),
    [
        (GREY, None),
        (GREY[..., None], None),
        (PLAIN, 12),
        (np.dstack([PLAIN, np.full_like(GREY, 255)]), None),
        (in_16_bits(GREY, 16), None),
        (in_16_bits(PLAIN, 16), 16),
        (in_16_bits(GREY, 12), 12),
        (in_16_bits(PLAIN, 12), None),
        (in_16_bits(GREY[..., None], 10), None),
        (np.dstack([in_16_bits(PLAIN, 12), np.full(GREY.shape, 65535, np.uint16)]), 12),
    ],
)
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_every_layout_gives_the_plain_picture(tmp_path, pixels, bit_depth, suffix):
    path = tmp_path / f"picture{suffix}"
    cv2.imwrite(str(path), pixels)
    np.testing.assert_array_equal(as_bgr(pixels, bit_depth), PLAIN)
    np.testing.assert_array_equal(read_picture(path, bit_depth).pixels, PLAIN)


def test_a_guessed_depth_is_reported_once_and_a_declared_one_is_obeyed(caplog):
    files._warn_once_of_guess.cache_clear()
    dim = in_16_bits(GREY, 12)
    assert as_bgr(dim, 16).max() == 16
    assert not caplog.messages
    assert as_bgr(dim).max() == as_bgr(dim).max() == 255
    assert ["12 bits" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("pixels", "bit_depth", "message"),
    [
        (np.zeros((4, 4, 2), np.uint8), None, r"shape \(4, 4, 2\)"),
        (np.zeros((0, 4), np.uint8), None, "shape"),
        (np.zeros((4, 4), np.float32), None, "float32"),
        (in_16_bits(GREY, 16), 12, "use 16 bits"),
        (in_16_bits(GREY, 16), 40, "from 8 to 16"),
    ],
)
def test_unsupported_pixels_are_refused_by_name(pixels, bit_depth, message):
    with pytest.raises(InputError, match=message):
        as_bgr(pixels, bit_depth)


def test_exif_orientation_is_obeyed(tmp_path, scene):
    jpeg = cv2.imencode(".jpg", np.rot90(scene()))[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    path = tmp_path / "turned.jpg"
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    np.testing.assert_allclose(read_picture(path).pixels, scene(), atol=8)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_truncated_picture_is_an_error(tmp_path, suffix, share):
    encoded = cv2.imencode(suffix, np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8))[1]
    path = tmp_path / f"cut{suffix}"
    path.write_bytes(encoded[: int(len(encoded) * share)].tobytes())
    with pytest.raises(InputError, match=rf"cut\{suffix}.*truncated"):
        read_picture(path)


def test_a_folder_is_read_in_name_order_without_its_clutter(tmp_path, scene):
    names = ["0 'a' \"b\" ! c.png", "1.JPG", "站台.Png"]
    for name in reversed(names):
        (tmp_path / name).write_bytes(cv2.imencode(".png", scene())[1].tobytes())
    for clutter in ("._1.jpg", "Thumbs.db", "labels.txt"):
        (tmp_path / clutter).write_bytes(b"junk")
    (tmp_path / "album.jpg").mkdir()
    assert [path.name for path in list_pictures(tmp_path)] == names
    frames = list(read_frames(str(tmp_path)))
    assert [(frame.index, frame.time, frame.name) for frame in frames] == [
        (index, index, str(tmp_path / name)) for index, name in enumerate(names)
    ]
    assert [frame.time for frame in read_frames(str(tmp_path), fps=4)] == [0, 0.25, 0.5]


@pytest.mark.parametrize("cores", [1, 8])
def test_a_bad_picture_in_a_folder_is_raised_in_its_turn(tmp_path, scene, monkeypatch, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cores))
    widths = [900, 20, 400, 30, 40, 50]
    for index, width in enumerate(widths):
        cv2.imwrite(str(tmp_path / f"a{index}.png"), scene(width))
    (tmp_path / "b.png").write_text("junk")
    frames = read_frames(str(tmp_path))
    assert [next(frames).picture.width for _ in widths] == widths
    with pytest.raises(InputError, match=r"b\.png"):
        next(frames)
