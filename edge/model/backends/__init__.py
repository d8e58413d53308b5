"""The runtimes that can run a model file. Each is imported only when it is asked for."""

import importlib
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from edge.core.errors import EdgeError, InputError
from edge.system.hardware import BackendName

if TYPE_CHECKING:
    from edge.model.backends.base import Backend

JETSON_MARKS = (Path("/etc/nv_tegra_release"), Path("/sys/module/tegra_fuse"))
GPU_DEVICE = Path("/dev/nvidiactl")

_CLASSES = {
    "tensorrt": ("tensorrt.backend", "TensorRtBackend", "JetPack's python3-libnvinfer and rail-edge[gpu]"),
    "openvino": ("openvino", "OpenVinoBackend", "rail-edge"),
    "onnxruntime-cuda": ("onnxruntime", "CudaBackend", "rail-edge[gpu]"),
    "onnxruntime-cpu": ("onnxruntime", "CpuBackend", "rail-edge[reference]"),
}


def forbid_telemetry() -> None:
    """Merely imported, onnxruntime would make a device id and queue reports for Microsoft."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def resolve(name: BackendName) -> BackendName:
    """The choice follows the hardware alone: a GPU that then fails is an error, never a quiet move to the CPU."""
    on_jetson = any(mark.exists() for mark in JETSON_MARKS)
    if name == "auto":
        return "tensorrt" if on_jetson or (GPU_DEVICE.exists() and importlib.util.find_spec("tensorrt")) else "openvino"
    if name == "onnxruntime":
        return "onnxruntime-cuda" if on_jetson or GPU_DEVICE.exists() else "onnxruntime-cpu"
    return name


def backend_class(name: BackendName) -> "type[Backend]":
    name = resolve(name)
    if name not in _CLASSES:
        raise InputError(f"the backend should be one of {', '.join(get_args(BackendName))}, not {name!r}")
    module, class_name, package = _CLASSES[name]
    try:
        return getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    except ImportError as error:
        raise EdgeError(f"the {name} back end cannot load ({error}): install {package}") from error
