import struct

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from tests.intake.helpers import blocks_of, lost_ranges, make_strip, read_strip, scanner_for, write_blocks

STRIP = make_strip()
GREY = STRIP[..., 1]


def saved(folder, pixels, name="列车 7.PNG"):
    (folder / name).write_bytes(cv2.imencode(".png", pixels)[1])
    return folder / name


@pytest.mark.parametrize(
    ("stored", "top"),
    [(STRIP, "first"), (STRIP[::-1], "last"), (cv2.transpose(STRIP), "first"), (np.rot90(STRIP, -1), "last")],
)
def test_a_strip_comes_out_upright_and_its_boxes_go_back(tmp_path, stored, top):
    scanner = scanner_for(saved(tmp_path, stored), top=top)
    assert np.array_equal(np.hstack([block.pixels for block in blocks_of(scanner)]), STRIP)
    x0, y0, x1, y1 = scanner.source_box((300, 10, 340, 30))
    assert stored[y0:y1, x0:x1].sum() == STRIP[10:30, 300:340].sum()


@pytest.mark.parametrize(
    ("stored", "bit_depth"),
    [
        (cv2.cvtColor(GREY, cv2.COLOR_GRAY2BGRA), None),
        (GREY.astype(np.uint16) * 257, None),
        (GREY.astype(np.uint16) * 16, 12),
        (GREY.astype(np.uint16) * 16, None),
    ],
)
def test_every_layout_and_depth_gives_the_same_scene(tmp_path, stored, bit_depth):
    read = np.atleast_3d(read_strip(saved(tmp_path, stored), bit_depth=bit_depth))
    assert np.abs(read.astype(int) - GREY[..., None]).max() <= 1


def test_a_dark_block_is_not_brightened_by_its_own_guess_of_the_depth(tmp_path):
    scene = GREY.copy()
    scene[:, :300] //= 8
    write_blocks(tmp_path, scene.astype(np.uint16) * 16)
    assert np.abs(read_strip(tmp_path).astype(int) - scene).max() <= 1


def test_a_bayer_strip_gets_its_colours(tmp_path):
    mosaic = np.tile(np.uint8([[100, 200], [30, 100]]), (300, 20))
    assert (read_strip(saved(tmp_path, mosaic), bayer="GRBG") == (30, 100, 200)).all()


def test_a_strip_beyond_the_limits_of_opencv_is_read(tmp_path):
    lines = 2**20 + 256
    rows = np.repeat((np.arange(lines) // 5000).astype(np.uint8)[:, None], 4, axis=1)
    (tmp_path / "long.pgm").write_bytes(b"P5 4 %d 255\n" % lines + rows.tobytes())
    assert np.array_equal(read_strip(tmp_path / "long.pgm"), rows.T)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("length", [40, 96, 150])
def test_a_folder_shows_which_way_its_lines_run(tmp_path, rows, length):
    bordered = np.pad(STRIP[4:-4], ((4, 4), (0, 0), (0, 0)))
    write_blocks(tmp_path, bordered, length, rows, "cam2_2027-01-02_{}.bmp".format)
    assert np.array_equal(read_strip(tmp_path), bordered)


def test_the_setting_overrides_the_guess(tmp_path):
    write_blocks(tmp_path, STRIP)
    assert read_strip(tmp_path, lines="rows").shape == (100, 7 * 96, 3)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", ["{}.png".format, "b{:03}_cam1.png".format, lambda index: f"line{index * 50}.png"])
def test_missing_and_unreadable_files_are_lost_blocks(tmp_path, rows, name):
    paths = write_blocks(tmp_path, STRIP[:, :680], 50, rows, name)
    paths[0].write_bytes(b"")
    paths[3].unlink()
    paths[7].write_bytes(paths[7].read_bytes()[:900])
    cv2.imwrite(str(paths[10]), STRIP[:20, :20])
    cv2.imwrite(str(tmp_path / "preview.jpg"), STRIP)
    blocks = blocks_of(scanner_for(tmp_path))
    assert lost_ranges(blocks) == [(0, 50), (150, 200), (350, 400), (500, 550)]
    assert np.array_equal(blocks[-1].pixels, STRIP[:, 650:680])


def test_times_in_names_are_not_taken_for_gaps(tmp_path, caplog):
    write_blocks(tmp_path, STRIP, name=lambda index: f"{1798895934 + 101 * index + index**2}.png")
    assert np.array_equal(read_strip(tmp_path), STRIP)
    assert "a missing one cannot be noticed" in caplog.text


def test_bad_recordings_are_refused_at_once(tmp_path):
    def refusal(source, **options):
        with pytest.raises(InputError) as raised:
            scanner_for(source, **options)
        return str(raised.value)

    assert "holds no pictures" in refusal(tmp_path)
    assert "no such file" in refusal(tmp_path / "absent.png")
    assert "use 16 bits" in refusal(saved(tmp_path, GREY.astype(np.uint16) * 257, "1.png"), bit_depth=12)
    assert "in colour already" in refusal(saved(tmp_path, STRIP[:50, :90], "2.png"), bayer="RGGB")
    assert "differ in size" in refusal(tmp_path)
    saved(tmp_path, STRIP, "20270102.png")
    assert "too far apart" in refusal(tmp_path)
    cv2.imwrite(str(tmp_path / "float.tif"), GREY.astype(np.float32))
    assert "float32 pixels" in refusal(tmp_path / "float.tif")
    (tmp_path / "long.png").write_bytes(b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 1_200_000, 64))
    assert "use TIFF" in refusal(tmp_path / "long.png")
    header = bytearray(cv2.imencode(".bmp", GREY)[1])
    header[18:26] = struct.pack("<ii", 2**20, 2**20)
    (tmp_path / "vast.bmp").write_bytes(header)
    assert "vast.bmp" in refusal(tmp_path / "vast.bmp")


@pytest.mark.parametrize("suffix", [".bmp", ".jpg", ".png", ".tif"])
def test_a_truncated_strip_is_refused_and_not_filled_up(tmp_path, suffix):
    encoded = cv2.imencode(suffix, STRIP)[1]
    (path := tmp_path / f"half{suffix}").write_bytes(encoded[: len(encoded) // 2])
    with pytest.raises(InputError, match="truncated"):
        scanner_for(path)
