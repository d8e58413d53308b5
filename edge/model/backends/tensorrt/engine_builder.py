"""Builds TensorRT engines, in a child process: the builder takes gigabytes that it never returns, and can crash."""

import logging
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import onnx

from edge.model.backends.base import BuildInterrupted, GraphRefused
from edge.model.backends.sealed_files import read_sealed, write_sealed
from edge.model.backends.tensorrt.fusion import rewrite_for_fewer_kernels
from edge.model.backends.tensorrt.half import spell_out_layer_norms, to_half
from edge.model.file import CANDIDATES
from edge.model.graph import Graph

log = logging.getLogger(__name__)

# The child's exit statuses.
_NOT_PARSED = 3
_NO_PLAN = 4
_WORKSPACE_BYTES = 2 << 30
# TensorRT gives no plan either way, and only its log tells a want of memory from a graph that it cannot build.
_PASSING_TROUBLE = re.compile(
    r"out ?of ?memory|insuff?icient (memory|to use tactic)|could not be allocated|cannot allocate|bad_alloc"
    r"|NvMap\w* ?(error|failed)|cuda ?(runtime|driver|error|failure)",
    re.IGNORECASE,
)


class GraphNotParsed(GraphRefused):
    pass


def error_logger(trt: Any, least: str = "ERROR") -> Any:
    """TensorRT's own logger writes to standard output, which is for results."""

    class ErrorLogger(trt.ILogger):
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.ERROR):
                log.error("TensorRT: %s", message)
            elif int(severity) <= int(getattr(trt.ILogger, least)):
                log.warning("TensorRT warns: %s", message)

    return ErrorLogger()


def build_in_child(graph: bytes, precision: str, timing_cache: Path) -> bytes:
    """The timing cache spares a later build the trials of the layers that it shares with an earlier one."""
    log.info("building a TensorRT engine in %s; this can take 20 minutes, once", precision)
    with tempfile.TemporaryDirectory() as folder:
        plan, timings = Path(folder) / "plan", Path(folder) / "timings"
        command = [sys.executable, "-m", __name__, precision, str(plan), str(timings)]
        # TensorRT has been seen to fail on a timing cache that it wrote itself.
        for known in dict.fromkeys([read_sealed(timing_cache) or b"", b""]):
            timings.write_bytes(known)
            child = subprocess.run(command, input=graph, capture_output=True)
            if child.returncode == 0:
                write_sealed(timing_cache, timings.read_bytes())
                return plan.read_bytes()
    raise _failure(child.returncode, child.stderr.decode(errors="replace"))


def _failure(status: int, output: str) -> GraphRefused:
    reason = " ".join(output.strip().splitlines()[-3:])
    if status == _NOT_PARSED:
        return GraphRefused(reason)
    if status != _NO_PLAN:
        return BuildInterrupted(f"the engine builder ended with status {status}: {reason}")
    if _PASSING_TROUBLE.search(output):
        return BuildInterrupted(f"the engine builder ran out of memory or lost the GPU: {reason}")
    return GraphRefused(reason) if "TensorRT: " in output else BuildInterrupted(f"{reason}, and gives no reason")


def build_plan(trt: Any, model: onnx.ModelProto, precision: str = "fp16", timing_cache: Path | None = None) -> bytes:
    """`trt` is the module of TensorRT 8.5 to 11, or of TensorRT for RTX. The graph's Q/DQ nodes say what is INT8."""
    graph = Graph(model)
    # The last resorts get the graph as it is written, in case the rewrite is what failed.
    if precision != "fp32" and graph.outputs[0].name == CANDIDATES:
        rewrite_for_fewer_kernels(graph)
    # From version 11 on the graph's own types decide the precision; before, builder flags do.
    strongly_typed = not hasattr(trt.BuilderFlag, "FP16")
    if not hasattr(trt, "INormalizationLayer"):
        spell_out_layer_norms(graph)
    model = to_half(graph) if strongly_typed and precision != "fp32" else graph.to_model()

    logger = error_logger(trt, "WARNING")
    builder = trt.Builder(logger)
    flags = trt.NetworkDefinitionCreationFlag
    network = builder.create_network(1 << int(flags.STRONGLY_TYPED if strongly_typed else flags.EXPLICIT_BATCH))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(model.SerializeToString()):
        raise GraphNotParsed(f"TensorRT cannot parse the graph: {parser.get_error(0)}")
    config = builder.create_builder_config()
    # The default is all of the GPU's memory, which on a Jetson is also the running service's.
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    if hasattr(trt.BuilderFlag, "STRICT_NANS"):
        config.set_flag(trt.BuilderFlag.STRICT_NANS)  # NaN has to reach the output, where it means blind.
    if not strongly_typed:
        # Version 8 would load cuDNN and cuBLAS, a gigabyte on a unit whose CPU and GPU share their memory.
        libraries = sum(1 << int(getattr(trt.TacticSource, name)) for name in ("CUBLAS", "CUBLAS_LT", "CUDNN"))
        config.set_tactic_sources(config.get_tactic_sources() & ~libraries)
    if precision == "fp32":
        config.clear_flag(trt.BuilderFlag.TF32)  # It has no more digits than FP16.
    elif not strongly_typed:
        _allow_low_precision(trt, config, network, graph)
    if timing_cache:
        timings = config.create_timing_cache(timing_cache.read_bytes())
        config.set_timing_cache(timings, False)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise GraphRefused("TensorRT cannot build an engine from the graph")
    if timing_cache:
        timing_cache.write_bytes(bytes(config.get_timing_cache().serialize()))
    return bytes(plan)


def _allow_low_precision(trt: Any, config: Any, network: Any, graph: Graph) -> None:
    config.set_flag(trt.BuilderFlag.FP16)
    if graph.of_type("QuantizeLinear"):
        config.set_flag(trt.BuilderFlag.INT8)
    # With OBEY in its place, version 8.5 cannot build an INT8 convolution that has a float output.
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    decoding = {node.name for node in graph.decoding_nodes()}
    for layer in (network.get_layer(index) for index in range(network.num_layers)):
        if layer.name in decoding:
            floats = [index for index in range(layer.num_outputs) if layer.get_output(index).dtype == trt.float32]
            source = layer.get_input(0) if layer.num_inputs else None
            if floats and source is not None and source.dtype == trt.float32:
                layer.precision = trt.float32
            for index in floats:
                layer.set_output_type(index, trt.float32)


def _main(precision: str, plan: str, timing_cache: str) -> None:
    import tensorrt

    model = onnx.load_model_from_string(sys.stdin.buffer.read())
    try:
        Path(plan).write_bytes(build_plan(tensorrt, model, precision, Path(timing_cache)))
    except GraphRefused as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(_NOT_PARSED if isinstance(refusal, GraphNotParsed) else _NO_PLAN)


if __name__ == "__main__":
    _main(*sys.argv[1:])
