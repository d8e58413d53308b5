"""TensorRT's kernels

YOLO11n at 384x640, built as on the unit but by TensorRT for RTX 1.7, which needs no GPU and lists the kernels in its
log. The peer is the same build without [our rewrites](backends.md#fewer-kernels). An unfused convolution is a kernel
with no activation in it. That builder never puts one in an INT8 convolution, so the counts do not say which
engine is the faster on an Orin.
"""

import re
from collections import Counter
from types import SimpleNamespace
from unittest.mock import patch

from benchmarks.inputs import model
from benchmarks.rows import Row, at_most
from edge.model.backends.base import graph_to_run
from edge.model.backends.tensorrt import engine_builder
from edge.model.file import ModelFile

TIMED = False
UNFUSED = "correlation"
NOT_KERNELS = ("signal", "wait")


def kernels_of(graph):
    """How many there are of each type."""
    import tensorrt_rtx as trt

    types = []

    class Listener(trt.ILogger):
        def log(self, severity, message):
            types.extend(re.findall(r"^Name: .*?, LayerType: (\w+)", message, re.MULTILINE))

    listener = Listener()

    def listing_builder(_):
        """Only `build_plan` may hold it: while a builder lives, TensorRT ignores every other logger."""
        builder = trt.Builder(listener)
        config = builder.create_builder_config()
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
        return SimpleNamespace(
            create_network=builder.create_network,
            create_builder_config=lambda: config,
            build_serialized_network=builder.build_serialized_network,
        )

    engine_builder.build_plan(SimpleNamespace(**vars(trt) | {"Builder": listing_builder}), graph.to_model())
    assert types, "TensorRT listed no kernels"
    return Counter(kind for kind in types if kind not in NOT_KERNELS)


def run():
    exported = ModelFile.load(model())
    for name, precision, target in (("INT8", "int8", at_most(150)), ("FP16", "float", None)):
        graph = graph_to_run(exported, precision)
        ours = kernels_of(graph)
        with patch.object(engine_builder, "rewrite_for_fewer_kernels"):
            plain = kernels_of(graph)
        yield Row(f"{name}: kernels", ours.total(), target=target, peer=plain.total())
        yield Row(f"{name}: unfused convolutions", ours[UNFUSED], peer=plain[UNFUSED])
