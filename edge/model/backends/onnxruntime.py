"""The reference: the graph as it is in the file, on a CUDA GPU or on the CPU."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx

from edge.core.errors import EdgeError
from edge.model.backends import forbid_telemetry
from edge.model.backends.base import Backend, EngineSpec, GraphRefused, Runnable, Tensors, element_type

forbid_telemetry()

import onnxruntime  # noqa: E402

onnxruntime.disable_telemetry_events()

CPU = "CPUExecutionProvider"


def open_session(model: onnx.ModelProto, provider: str = CPU) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Left to itself it pins a thread to every core, and aborts if a Jetson's power mode has switched some off.
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The fused integer kernels saturate on CPUs without VNNI, and a reference has to be exact.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options, [provider], enable_fallback=0)
    except Exception as error:  # Its exceptions share no narrower base.
        raise GraphRefused(f"onnxruntime cannot load the graph: {error}") from error


class CpuBackend(Backend):
    name = "onnxruntime-cpu"
    provider = CPU
    slot_count = 1

    def __init__(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None:
        model = spec.graph_of(network).to_model()
        self._session = open_session(model, self.provider)
        if self._session.get_providers()[0] != self.provider:
            raise EdgeError(
                "onnxruntime cannot use the GPU: install onnxruntime-gpu with its CUDA and cuDNN libraries, "
                "or allow the CPU with the back end onnxruntime-cpu"
            )
        shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self.inputs = [{each.name: np.empty(shapes[each.name], element_type(each)) for each in model.graph.input}]
        self.input_names = frozenset(shapes)
        self._output_names = [each.name for each in model.graph.output]

    @classmethod
    def platform(cls) -> str:
        return f"onnxruntime {onnxruntime.__version__}"

    def start(self, slot: int) -> None:
        self._outputs = self._session.run(None, self.inputs[slot])

    def finish(self, slot: int) -> Tensors:
        return dict(zip(self._output_names, self._outputs, strict=True))

    def close(self) -> None:
        del self._session


class CudaBackend(CpuBackend):
    name = "onnxruntime-cuda"
    provider = "CUDAExecutionProvider"

    def __init__(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None:
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # Finds CUDA where pip put it.
        super().__init__(network, spec, cache_dir)
