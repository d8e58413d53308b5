"""Finds or builds the engine for this GPU. It needs no CUDA context, and so no pycuda."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tensorrt as trt
from cuda.bindings import driver

from edge.core.errors import EdgeError
from edge.model.backends.base import EngineSpec, Runnable
from edge.model.backends.tensorrt.engine_builder import build_in_child
from edge.model.backends.tensorrt.engine_cache import EngineCache

PRECISIONS = "int8", "fp16", "fp32"
# Every Orin's GPU is called "Orin". This file names the module, such as p3767-0005.
MODULE = Path("/proc/device-tree/compatible")
BUILDER_FILES = "engine_builder.py", "fusion.py", "half.py"


def checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    """What a call of the CUDA driver returns, less its status."""
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise EdgeError(f"CUDA failed with {result[0].name}")
    return result[1:]


def platform() -> str:
    checked(driver.cuInit(0))
    (device,) = checked(driver.cuDeviceGet(0))
    name = checked(driver.cuDeviceGetName(128, device))[0].partition(b"\0")[0].decode()
    # A power mode can switch multiprocessors off, and an engine that was built for more of them may hang.
    major, minor, multiprocessors = (
        checked(driver.cuDeviceGetAttribute(getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{each}"), device))[
            0
        ]
        for each in ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MULTIPROCESSOR_COUNT")
    )
    memory_gb = round(checked(driver.cuDeviceTotalMem(device))[0] / 2**30)
    module = MODULE.read_text().split("\0")[:1] if MODULE.exists() else []
    gpu = [name, *module, f"sm_{major}{minor}", f"{multiprocessors} multiprocessors", f"{memory_gb} GB"]
    return ", ".join([*gpu, f"CUDA driver {checked(driver.cuDriverGetVersion())[0]}", f"TensorRT {trt.__version__}"])


def open_engine(network: Runnable, spec: EngineSpec, cache_dir: Path | None, load: Callable[[bytes], Any]) -> Any:
    """What `load` makes of the stored plan, which is built first if need be."""
    graph = spec.graph_of(network).to_model().SerializeToString()
    # A release that builds differently must not be left with the old engine, or the old refusal.
    recipe = f"{spec.precision} {[Path(__file__).with_name(name).read_text() for name in BUILDER_FILES]}"
    engines = EngineCache(cache_dir, graph, platform(), recipe, has_fallback=spec != EngineSpec(PRECISIONS[-1]))
    return engines.open(partial(build_in_child, precision=spec.precision, timing_cache=engines.timing_cache), load)
