"""A data set small enough to learn by heart, and the commands as users run them."""

import cv2
import numpy as np

from edge.system.terminal import run_app

CLASSES = ["螺栓", "missing"]
SIDE = 64
TINY = ["--width", 0.03, "--depth", 0.1, "--size", SIDE, "--batch", 4]


def write_shapes(folder, count=8):
    """Each picture has a red and a blue box, side by side. It validates on what it trains on."""
    random = np.random.default_rng(0)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for index in range(count):
        pixels, rows = random.integers(90, 130, (SIDE, SIDE, 3), np.uint8), []
        for label, left in enumerate(random.permutation([0, SIDE // 2])):
            width, height = random.integers((18, 20), (28, 40))
            x, y = left + random.integers(SIDE // 2 - width), random.integers(SIDE - height)
            pixels[y : y + height, x : x + width] = [(30, 30, 220), (220, 60, 30)][label]
            rows.append(f"{label} {(x + width / 2) / SIDE} {(y + height / 2) / SIDE} {width / SIDE} {height / SIDE}")
        cv2.imwrite(str(folder / f"images/{index}.png"), pixels)
        (folder / f"labels/{index}.txt").write_text("\n".join(rows))
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames: {CLASSES}\n", "utf-8")
    return folder


def run(app, *arguments):
    """The exit status."""
    try:
        run_app(lambda: app([str(each) for each in arguments]))
    except SystemExit as ending:
        return ending.code
