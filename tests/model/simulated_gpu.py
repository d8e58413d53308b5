"""Stands in for pycuda, TensorRT and the CUDA driver, so that the back end's own logic runs where there is no GPU.

The real kernel is compiled for the CPU, and onnxruntime is the engine. Streams do their work only when they are waited
for, so a buffer that is read or refilled too early gives wrong answers.
"""

import ctypes
import os
import subprocess
import sys
import threading
from enum import Enum, IntEnum
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx

from edge.model.backends import tensorrt as package
from edge.model.backends.base import element_type
from edge.model.backends.onnxruntime import open_session

LAUNCHER = """
#define __device__ static
#define __global__
static struct { int x, y, z; } blockIdx, blockDim, threadIdx;
#include "%s"
extern "C" void launch(int across, int down, int views, int threads, void* from, void* to, int a, int b, int c, int d) {
    blockDim.x = threads;
    for (blockIdx.z = 0; blockIdx.z < views; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < down; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < across; blockIdx.x++)
                for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
                    fit((unsigned char*)from, (unsigned char*)to, a, b, c, d);
}
"""
Result = Enum("Result", "CUDA_SUCCESS CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED")
OK = (Result.CUDA_SUCCESS,)


class CudaError(Exception):
    pass


class Stream:
    def __init__(self):
        self.handle, self.work = self, []

    def synchronize(self):
        contexts.require()
        while self.work:
            self.work.pop(0)()
        return OK

    def end_capture(self):
        graph, self.work = self.work, []
        return *OK, graph


class Contexts(threading.local):
    """As in CUDA, each thread has a stack of its own."""

    depth = 0

    def push(self):
        self.depth += 1

    def pop(self):
        self.require()
        self.depth -= 1

    def require(self):
        assert self.depth, "this thread has no CUDA context"


contexts = Contexts()


class Memory:
    def __init__(self, size):
        contexts.require()
        self.bytes = np.full(size, 0x7F, np.uint8)  # As an offset, this would crash the kernel.

    def __int__(self):
        return self.bytes.ctypes.data


class Kernel:
    def __init__(self, folder):
        source, library = folder / "launcher.cpp", folder / "launcher.so"
        if not library.exists():
            source.write_text(LAUNCHER % Path(package.__file__).with_name("fit.cu"))
            subprocess.run(["g++", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        self.launch = ctypes.CDLL(str(library)).launch

    def get_function(self, name):
        return self

    def prepare(self, kinds):
        self.launch.argtypes = [{"P": ctypes.c_void_p, "i": ctypes.c_int}[kind] for kind in "iiii" + kinds]
        return self

    def prepared_async_call(self, grid, block, stream, *arguments):
        stream.work.append(lambda: self.launch(*grid, block[0], *arguments))


class Engine:
    def __init__(self, plan):
        model = onnx.load_model_from_string(plan)
        self.session = open_session(model)
        self.inputs = {
            each.name: np.zeros([side.dim_value for side in each.type.tensor_type.shape.dim], element_type(each))
            for each in model.graph.input
        }
        self.get_tensor_shape = {
            name: values.shape for name, values in (self.inputs | self.run(self.inputs)).items()
        }.get

    def run(self, inputs):
        return dict(
            zip([each.name for each in self.session.get_outputs()], self.session.run(None, inputs), strict=True)
        )

    def create_execution_context(self):
        addresses = {}

        def infer():
            for name, values in self.inputs.items():
                ctypes.memmove(values.ctypes.data, addresses[name], values.nbytes)
            for name, values in self.run(self.inputs).items():
                ctypes.memmove(addresses[name], values.ctypes.data, values.nbytes)

        return SimpleNamespace(
            set_tensor_address=lambda name, address: addresses.update({name: address}) or True,
            execute_async_v3=lambda stream: stream.work.append(infer) or True,
        )


class Logger:
    ERROR, WARNING = 1, 2


class Builder:
    """The plan is the graph. SIMULATED_BUILD names what goes wrong, in the words of users' logs."""

    def __init__(self, logger):
        self.logger, self.timings, self.num_layers = logger, b"", 0
        self.create_network = self.create_builder_config = self.get_timing_cache = lambda *_: self
        self.set_memory_pool_limit = self.set_flag = self.clear_flag = self.set_tactic_sources = lambda *_: None
        self.get_tactic_sources, self.create_timing_cache = lambda: 7, bytes
        self.serialize = lambda: self.timings + b"timed;"

    def parse(self, graph):
        self.graph = graph
        return True

    def set_timing_cache(self, timings, ignore_mismatch):
        self.timings = timings

    def build_serialized_network(self, network, config):
        fault = os.environ.get("SIMULATED_BUILD")
        if fault == "out of memory":
            warning = "Tactic Device request: 538MB Available: 166MB. Device memory is insufficient to use tactic."
            self.logger.log(Logger.WARNING, warning)
        if fault in ("out of memory", "no kernel"):
            self.logger.log(
                Logger.ERROR, "Error Code 10: Internal Error (Could not find any implementation for node x.)"
            )
        elif fault == "timing cache" and self.timings:
            self.logger.log(Logger.ERROR, "Error Code 1: Myelin (Myelin error)")
        elif fault != "silence":
            return self.graph
        return None


def copy_to_gpu(target, array, stream):
    contexts.require()
    assert array.flags.c_contiguous
    stream.work.append(lambda: ctypes.memmove(int(target), array.ctypes.data, array.nbytes))


def copy_from_gpu(array, source, stream):
    contexts.require()
    assert array.flags.c_contiguous
    stream.work.append(lambda: ctypes.memmove(array.ctypes.data, int(source), array.nbytes))


def modules(kernel):
    device = SimpleNamespace(compute_capability=lambda: (8, 7), retain_primary_context=lambda: contexts)
    cuda = SimpleNamespace(
        init=lambda: None,
        Device=lambda index: device,
        Context=contexts,
        Error=CudaError,
        Stream=Stream,
        pagelocked_zeros=np.zeros,
        mem_alloc=Memory,
        memcpy_htod_async=copy_to_gpu,
        memcpy_dtoh_async=copy_from_gpu,
        module_from_buffer=lambda binary: kernel,
    )
    driver = SimpleNamespace(
        CUresult=Result,
        CUstreamCaptureMode=SimpleNamespace(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL=1),
        cuInit=lambda flags: OK,
        cuDeviceGet=lambda index: (*OK, 0),
        cuDeviceGetName=lambda length, device: (*OK, b"Simulated\0   "),
        CUdevice_attribute=SimpleNamespace(
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR=8,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR=7,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT=16,
        ),
        cuDeviceGetAttribute=lambda attribute, device: (*OK, attribute),
        cuDeviceTotalMem=lambda device: (*OK, 32 << 30),
        cuDriverGetVersion=lambda: (*OK, 12060),
        cuStreamBeginCapture=lambda stream, mode: OK,
        cuStreamEndCapture=Stream.end_capture,
        cuStreamSynchronize=Stream.synchronize,
        cuGraphInstantiate=lambda graph, flags: (*OK, graph),
        cuGraphLaunch=lambda graph, stream: stream.work.extend(graph) or OK,
        cuGraphDestroy=lambda graph: OK,
        cuGraphExecDestroy=lambda graph: OK,
    )
    nvrtc = SimpleNamespace(
        nvrtcResult=SimpleNamespace(NVRTC_SUCCESS=0),
        nvrtcCreateProgram=lambda *_: (0, None),
        nvrtcCompileProgram=lambda *_: (0,),
        nvrtcGetCUBINSize=lambda program: (0, 1),
        nvrtcGetCUBIN=lambda *_: None,
        nvrtcDestroyProgram=lambda program: None,
    )
    trt = SimpleNamespace(
        __version__="0",
        ILogger=Logger,
        Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=Engine),
        Builder=Builder,
        OnnxParser=lambda network, logger: network,
        BuilderFlag=IntEnum("BuilderFlag", "FP16 INT8 TF32 PREFER_PRECISION_CONSTRAINTS"),
        NetworkDefinitionCreationFlag=IntEnum("Flag", "EXPLICIT_BATCH"),
        MemoryPoolType=IntEnum("Pool", "WORKSPACE"),
        TacticSource=IntEnum("Source", "CUBLAS CUBLAS_LT CUDNN"),
    )
    return {
        "pycuda": SimpleNamespace(driver=cuda),
        "pycuda.driver": cuda,
        "cuda.bindings": SimpleNamespace(driver=driver, nvrtc=nvrtc),
        "tensorrt": trt,
    }


def install(monkeypatch, kernel):
    """In this process. Returns the parts, for a test to break."""
    parts = modules(kernel)
    for name, module in parts.items():
        monkeypatch.setitem(sys.modules, name, module)
    for name in ("backend", "batch_stream", "engines", "fitter", "graphs", "kernel"):
        # Set first, so that what is imported here is forgotten afterwards.
        monkeypatch.setitem(sys.modules, f"{package.__name__}.{name}", None)
        monkeypatch.setattr(package, name, None, raising=False)
        del sys.modules[f"{package.__name__}.{name}"], vars(package)[name]
    import_module(f"{package.__name__}.backend")

    def build_with(build):
        package.engines.build_in_child = lambda graph, precision, timing_cache: build(graph, precision)

    build_with(lambda graph, precision: graph)
    cuda, driver = parts["pycuda.driver"], parts["cuda.bindings"].driver
    return SimpleNamespace(
        cuda=cuda, driver=driver, engines=package.engines, fitter=package.fitter, build_with=build_with
    )


def python_path(folder):
    """A PYTHONPATH with which every Python process has the simulated GPU. `folder` holds the kernel."""
    lines = [
        "import pathlib, sys",
        "from tests.model import simulated_gpu as gpu",
        "sys.modules.update(gpu.modules(gpu.Kernel(pathlib.Path(__file__).parent)))",
    ]
    Kernel(folder)
    (folder / "sitecustomize.py").write_text("\n".join(lines))
    return os.pathsep.join([str(folder), str(Path(__file__).parents[2])])
