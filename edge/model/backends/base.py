"""What a runtime is given, and what it offers to the executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from edge.core.errors import EdgeError
from edge.core.picture import Picture, Region
from edge.model.file import PIXELS, ModelFile
from edge.model.fitting import Fit, Placement, fit_into
from edge.model.graph import Graph

Tensors = dict[str, np.ndarray]


class GraphRefused(EdgeError):
    """The runtime works, but cannot run this graph or gives wrong answers with it."""


class BuildInterrupted(GraphRefused):
    """The builder died or ran out of memory. That says nothing of the graph, so it is tried again."""


class Runnable(ABC):
    """A network of fixed shapes, with the means to tell whether a back end runs it right."""

    id: str
    graph: onnx.ModelProto
    is_int8 = False
    lowest_steps: Mapping[str, int] = {}
    """For each quantised activation, how many steps below zero it can go."""
    early_outputs: tuple[str, ...] = ()
    """Tensors at which the graph may be cut, leaving its tail to the host."""

    def rewrite_for_cpu(self, graph: Graph) -> None:  # noqa: B027
        """Change what only a GPU does quickly."""

    @abstractmethod
    def self_test(self, backend: "Backend") -> None:
        """Raise GraphRefused unless every slot gives the known answers."""


@dataclass(frozen=True)
class EngineSpec:
    """One of the forms in which a back end can run a network."""

    precision: str
    batch: int = 1
    is_cut: bool = False
    """It ends at the network's early outputs."""

    def graph_of(self, network: Runnable) -> Graph:
        graph = graph_to_run(network, self.precision, self.batch)
        graph.outputs = self.outputs_of(network)
        return graph

    def outputs_of(self, network: Runnable) -> list[onnx.ValueInfoProto]:
        if not self.is_cut:
            return list(network.graph.graph.output)
        return [
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in network.early_outputs
        ]

    def __str__(self) -> str:
        return self.precision + f", {self.batch} views at once" * (self.batch > 1) + ", without its tail" * self.is_cut


class Backend(ABC):
    """Has slots that each hold one job: fill one and `start` it, and later `finish` them in that order."""

    name: str
    precisions: tuple[str, ...] = ("int8", "float")
    """Each is the step down from the one before."""
    batches: tuple[int, ...] = (1,)
    may_refuse_int8_tail = False
    scales_on = "cpu"
    slot_count: int
    input_names: frozenset[str]
    inputs: list[Tensors]
    """Each slot's own, unless `write` and `fit` are overridden."""

    @abstractmethod
    def __init__(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None: ...

    @classmethod
    @abstractmethod
    def platform(cls) -> str:
        """The runtime's version and the hardware. An engine, or its timing, holds for no other."""

    def write(self, slot: int, name: str, values: np.ndarray) -> None:
        self.inputs[slot][name][:] = values

    def fit(self, slot: int, picture: Picture, region: Region, fit: Fit) -> Placement:
        """Letterbox a region of a picture into the input that is named PIXELS."""
        return fit_into(self.inputs[slot][PIXELS][0], picture, region, fit)

    @abstractmethod
    def start(self, slot: int) -> None: ...

    @abstractmethod
    def finish(self, slot: int) -> Tensors:
        """Wait for the slot's outputs, which are valid until it is filled again."""

    def stages(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """For timing: each part of the work on a filled batch, as a call that does it alone and waits."""

        def run() -> Tensors:
            self.start(0)
            return self.finish(0)

        yield "network", run

    @abstractmethod
    def close(self) -> None: ...


def graph_to_run(network: Runnable | ModelFile, precision: str, batch: int = 1) -> Graph:
    graph = Graph(network.graph)
    if graph.inputs[0].type.tensor_type.shape.dim[0].dim_param:
        graph.fix_batch(batch)
    if precision != "int8":
        graph.restore_float()
    return graph


def element_type(tensor: onnx.ValueInfoProto) -> np.dtype:
    return onnx.helper.tensor_dtype_to_np_dtype(tensor.type.tensor_type.elem_type)
