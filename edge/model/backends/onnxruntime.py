"""The reference: the graph as it is in the file, on a CUDA GPU or on the CPU."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from edge.core.errors import EdgeError
from edge.model.backends.base import Backend, GraphRefused, candidates_from, graph_to_run
from edge.model.detections import Detections
from edge.model.file import PIXELS, ModelFile, Precision

onnxruntime.disable_telemetry_events()

CPU = "CPUExecutionProvider"


def open_session(model: onnx.ModelProto, provider: str = CPU) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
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

    def __init__(self, model: ModelFile, precision: Precision, cache_dir: Path | None) -> None:
        self._session = open_session(graph_to_run(model, precision).to_model(), self.provider)
        if self._session.get_providers()[0] != self.provider:
            raise EdgeError(
                "onnxruntime cannot use the GPU: install onnxruntime-gpu with its CUDA and cuDNN libraries, "
                "or allow the CPU with the back end onnxruntime-cpu"
            )
        self.inputs = [np.empty((model.height, model.width, 3), np.uint8)]

    def start(self, slot: int, min_score: float) -> None:
        (self._output,) = self._session.run(None, {PIXELS: self.inputs[slot][None]})

    def finish(self, slot: int, min_score: float) -> Detections:
        return candidates_from(self._output[0], min_score)

    def close(self) -> None:
        del self._session


class CudaBackend(CpuBackend):
    name = "onnxruntime-cuda"
    provider = "CUDAExecutionProvider"

    def __init__(self, model: ModelFile, precision: Precision, cache_dir: Path | None) -> None:
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # Finds CUDA where pip put it.
        super().__init__(model, precision, cache_dir)
