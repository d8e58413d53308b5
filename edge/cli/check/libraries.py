"""Tries what rail-edge needs of the system. The installer runs it as the service's user, on each new release.

python -m edge.cli.check.libraries [--jetson]
"""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

SAMPLE = Path(__file__).with_name("blue.h264")
"""Three plain blue frames of 320x240. An Orin Nano has no encoder that could make them."""
BLUE = (255, 0, 0)
"""The sample's colour, in BGR."""
MAX_COLOUR_ERROR = 60
"""Of 255. It allows for any colour matrix, and not for the green or black of a frame that was never filled."""


def load_service() -> None:
    for module in ("edge.cli", "edge.service.service", "edge.model.backends.openvino"):
        import_module(module)


def open_gpu() -> None:
    driver = import_module("pycuda.driver")
    driver.init()
    driver.Device(0)


def decode_with(decoder: str) -> None:
    from edge.sources import read_frames

    frames = list(read_frames(f'filesrc location="{SAMPLE}" ! h264parse ! {decoder}'))
    if abs(frames[-1].picture.to_bgr().mean(axis=(0, 1)) - BLUE).max() > MAX_COLOUR_ERROR:
        raise ValueError("it gives wrong pixels")


Trials = dict[str, tuple[Callable[[], object], str]]
"""For each part, what tries it and how to mend it."""

EVERYWHERE: Trials = {
    "the service's libraries": (load_service, "mend or remove the system's Python package that the message names"),
    "the software decoder": (
        lambda: decode_with("avdec_h264"),
        "sudo apt install --reinstall python3-gi gstreamer1.0-libav gstreamer1.0-plugins-bad",
    ),
}
ON_A_JETSON: Trials = {
    "TensorRT": (
        lambda: import_module("tensorrt"),
        "sudo apt install --reinstall python3-libnvinfer; libnvdla_compiler.so is in nvidia-l4t-dla-compiler",
    ),
    "the GPU": (open_gpu, "restart the unit, and see that the groups video and render may use /dev/nvmap and /dev/dri"),
    "NVRTC": (lambda: import_module("cuda.bindings.nvrtc").nvrtcVersion(), "sudo apt install nvidia-jetpack-runtime"),
    "the hardware decoder": (
        lambda: decode_with("nvv4l2decoder"),
        "sudo apt install --reinstall nvidia-l4t-gstreamer, of the same version as nvidia-l4t-core",
    ),
}


def failures(trials: Trials) -> list[str]:
    found = []
    for part, (attempt, remedy) in trials.items():
        try:
            attempt()
        except Exception as error:  # Each library has its own kinds.
            found.append(f"FAILED  {part}: {error}\n        to mend it: {remedy}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(failures(EVERYWHERE | (ON_A_JETSON if "--jetson" in sys.argv else {}))) or None)
