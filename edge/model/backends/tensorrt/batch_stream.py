"""One batch on its way through the GPU. Each has a CUDA stream, so one is copied while another is computed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import onnx
import pycuda.driver as cuda

from edge.core.errors import EdgeError
from edge.core.picture import Picture, Region
from edge.model.backends.base import GraphRefused, Tensors, element_type
from edge.model.backends.tensorrt import graphs
from edge.model.backends.tensorrt.fitter import GpuFitter
from edge.model.file import PIXELS
from edge.model.fitting import Fit, Placement, fit_into


class Buffer:
    """A tensor in page-locked memory and on the GPU. `host` has one more axis in front, for the jobs of a batch."""

    def __init__(self, shape: tuple[int, ...], kind: np.dtype, batch: int, stream: Any) -> None:
        self._stream = stream
        self.host = cuda.pagelocked_zeros((batch, shape[0] // batch, *shape[1:]), kind)
        self.on_gpu = cuda.mem_alloc(self.host.nbytes)
        cuda.memcpy_htod_async(self.on_gpu, self.host, stream)  # A batch may run part full.

    def copy_in(self, index: int) -> None:
        part = self.host[index]
        cuda.memcpy_htod_async(int(self.on_gpu) + index * part.nbytes, part, self._stream)

    def copy_back(self) -> None:
        cuda.memcpy_dtoh_async(self.host, self.on_gpu, self._stream)


class BatchStream:
    def __init__(
        self,
        engine: Any,
        inputs: Iterable[onnx.ValueInfoProto],
        outputs: Iterable[onnx.ValueInfoProto],
        batch: int,
        kernel: Any,
    ) -> None:
        """With a `kernel`, the GPU scales the pixels."""
        self.slots: list[int] = []
        """Those of the jobs in the batch."""
        self._batch = batch
        self._execution = engine.create_execution_context()
        if self._execution is None:
            raise GraphRefused("TensorRT cannot start its engine: the GPU is out of memory")
        self._stream = cuda.Stream()

        def buffer(tensor: onnx.ValueInfoProto) -> Buffer:
            return Buffer(tuple(engine.get_tensor_shape(tensor.name)), element_type(tensor), batch, self._stream)

        self._fitter = kernel and GpuFitter(kernel, tuple(engine.get_tensor_shape(PIXELS)), self._stream)
        self._inputs = {each.name: buffer(each) for each in inputs if not (self._fitter and each.name == PIXELS)}
        self._outputs = {each.name: buffer(each) for each in outputs}
        memories = {name: each.on_gpu for name, each in (self._inputs | self._outputs).items()}
        for name, memory in (memories | ({PIXELS: self._fitter.pixels} if self._fitter else {})).items():
            if not self._execution.set_tensor_address(name, int(memory)):
                raise GraphRefused(f"TensorRT takes no memory for the engine's {name}")
        self.graph = graphs.capture(self._stream, self._enqueue)

    def write(self, name: str, values: np.ndarray) -> None:
        self._inputs[name].host[len(self.slots)] = values

    def fit(self, picture: Picture, region: Region, fit: Fit) -> Placement:
        if self._fitter:
            return self._fitter.prepare(len(self.slots), picture, region, fit)
        return fit_into(self._inputs[PIXELS].host[len(self.slots), 0], picture, region, fit)

    def add(self, slot: int) -> None:
        """The job that was last filled. It is copied while the next one is."""
        try:
            self._copy_in(len(self.slots))
        except cuda.Error as error:
            raise EdgeError(f"CUDA failed: {error}") from error
        self.slots.append(slot)

    def launch(self) -> None:
        # If the GPU writes nothing, the last batch's answers must not pass for this one's.
        for output in self._outputs.values():
            if output.host.dtype.kind == "f":
                output.host.reshape(self._batch, -1)[:, 0] = np.nan
        graphs.launch(self.graph, self._stream, self._enqueue)

    def finish(self) -> dict[int, Tensors]:
        """Each slot's outputs. The stream is empty afterwards."""
        graphs.wait_for(self._stream)
        slots, self.slots = self.slots, []
        return {
            slot: {name: output.host[index].copy() for name, output in self._outputs.items()}
            for index, slot in enumerate(slots)
        }

    def _copy_in(self, index: int) -> None:
        for each in (*self._inputs.values(), *filter(None, [self._fitter])):
            each.copy_in(index)

    def _enqueue(self) -> None:
        if self._fitter:
            self._fitter.scale()
        self._infer()
        self._copy_back()

    def _infer(self) -> None:
        if not self._execution.execute_async_v3(self._stream.handle):
            raise GraphRefused("TensorRT does not run its engine")

    def _copy_back(self) -> None:
        for output in self._outputs.values():
            output.copy_back()

    def stages(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each part of a launch, as a call that does it alone and waits."""

        def copy_in() -> None:
            for index in range(self._batch):
                self._copy_in(index)

        parts = {"copy_in": copy_in, **({"scale": self._fitter.scale} if self._fitter else {})}
        for name, enqueue in (parts | {"network": self._infer, "copy_back": self._copy_back}).items():
            graph = graphs.capture(self._stream, enqueue)

            def run(graph: Any = graph, enqueue: Callable[[], None] = enqueue) -> None:
                graphs.launch(graph, self._stream, enqueue)
                graphs.wait_for(self._stream)

            try:
                yield name, run
            finally:
                graphs.destroy(graph, self._stream)

    def close(self) -> None:
        graphs.destroy(self.graph, self._stream)
