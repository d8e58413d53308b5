"""The tuned path on a CPU."""

import hashlib
import io
import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edge.model.backends.base import Backend, EngineSpec, GraphRefused, Runnable, Tensors
from edge.model.backends.sealed_files import default_cache_dir, read_sealed, write_sealed
from edge.model.backends.unsigned import use_unsigned_activations
from edge.model.file import PIXELS
from edge.model.graph import Graph

# OpenVINO imports its converter if it can, and that reports home.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

MAX_STREAMS = 4
# A graph that compiles in less CPU time than this is not kept on disk.
WORTH_KEEPING_S = 0.3


def compile_graph(model: onnx.ModelProto) -> Any:
    try:
        core = openvino.Core()
        return core.compile_model(core.read_model(model.SerializeToString()), "CPU", _settings())
    except RuntimeError as error:
        raise GraphRefused(f"OpenVINO cannot load the graph: {error}") from error


def _compile_or_recall(network: Runnable, spec: EngineSpec, folder: Path) -> Any:
    """The cache only saves time, so none of its failures is an error."""
    rewrites = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    makings = network.id, network.lowest_steps, spec, rewrites, OpenVinoBackend.platform()
    path = folder / f"{hashlib.sha256(repr(makings).encode()).hexdigest()[:24]}.compiled"
    if stored := read_sealed(path):
        with suppress(RuntimeError):
            return openvino.Core().import_model(io.BytesIO(stored), "CPU", _settings())
    started = time.process_time()
    compiled = compile_graph(_rewritten(network, spec))
    if time.process_time() - started >= WORTH_KEEPING_S:
        with suppress(OSError, RuntimeError):
            compiled.export_model(exported := io.BytesIO())
            write_sealed(path, exported.getvalue())
    return compiled


def _settings() -> dict[str, object]:
    return {
        "NUM_STREAMS": min(len(os.sched_getaffinity(0)), MAX_STREAMS),
        # The cores are shared with the video decoder.
        "ENABLE_CPU_PINNING": False,
        # Otherwise some CPUs use 16-bit floats, which move boxes by pixels.
        "INFERENCE_PRECISION_HINT": "f32",
    }


@cache
def _cpu_features() -> frozenset[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return frozenset(word for line in lines if line.startswith(("flags", "Features")) for word in line.split())


def _rewritten(network: Runnable, spec: EngineSpec) -> onnx.ModelProto:
    graph = spec.graph_of(network)
    use_unsigned_activations(graph, network.lowest_steps)
    network.rewrite_for_cpu(graph)
    if graph.inputs[0].name == PIXELS:
        _keep_channels_last(graph)
    return graph.to_model()


def _keep_channels_last(graph: Graph) -> None:
    """OpenVINO moves the input's transpose before its cast, and then has to undo it. A step between them stops that."""
    consumers = graph.consumers()
    floats = consumers[PIXELS][0].output[0]
    graph.rewire({floats: graph.add("Max", [floats, np.float32(-1)], f"{floats}/kept")}, consumers[floats])


class OpenVinoBackend(Backend):
    name = "openvino"

    def __init__(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None:
        compiled = _compile_or_recall(network, spec, (cache_dir or default_cache_dir()) / "openvino")
        # One more than can run, so that no core waits for the next view to be prepared.
        self.slot_count = compiled.get_property("NUM_STREAMS") + 1
        self._requests = [compiled.create_infer_request() for _ in range(self.slot_count)]
        # A tensor keeps the names of those that were folded into it.
        known = {each.name for each in (*network.graph.graph.input, *network.graph.graph.output)}
        known.update(network.early_outputs)
        inputs, self._output_names = (
            [min(port.names, key=lambda name: name not in known) for port in ports]
            for ports in (compiled.inputs, compiled.outputs)
        )
        self.input_names = frozenset(inputs)
        self.inputs = [{name: request.get_tensor(name).data for name in inputs} for request in self._requests]

    @classmethod
    def platform(cls) -> str:
        return repr((openvino.get_version(), _settings(), sorted(_cpu_features())))

    def start(self, slot: int) -> None:
        self._requests[slot].start_async()

    def finish(self, slot: int) -> Tensors:
        request = self._requests[slot]
        request.wait()
        return {name: request.get_output_tensor(index).data for index, name in enumerate(self._output_names)}

    def close(self) -> None:
        for request in self._requests:
            request.wait()
        self.inputs.clear()
        self._requests.clear()
