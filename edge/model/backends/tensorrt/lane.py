"""One batch on its way through the GPU. Each lane has its own stream, so one is copied while another is computed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pycuda.driver as cuda

from edge.core.errors import EdgeError
from edge.model.backends.base import GraphRefused
from edge.model.backends.tensorrt import graphs
from edge.model.backends.tensorrt.fitter import CpuFitter, GpuFitter
from edge.model.file import CANDIDATES, PIXELS


class Lane:
    def __init__(self, engine: Any, kernel: Any) -> None:
        self.slots: list[int] = []
        """Those of the views in the batch."""
        self._execution = engine.create_execution_context()
        if self._execution is None:
            raise GraphRefused("TensorRT cannot start its engine: the GPU is out of memory")
        self._stream = cuda.Stream()
        shape = tuple(engine.get_tensor_shape(PIXELS))
        self.fitter = CpuFitter(shape, self._stream) if kernel is None else GpuFitter(kernel, shape, self._stream)
        self._candidates = cuda.pagelocked_zeros(tuple(engine.get_tensor_shape(CANDIDATES)), np.float32)
        self._gpu_candidates = cuda.mem_alloc(self._candidates.nbytes)
        for name, memory in ((PIXELS, self.fitter.pixels), (CANDIDATES, self._gpu_candidates)):
            if not self._execution.set_tensor_address(name, int(memory)):
                raise GraphRefused(f"TensorRT takes no memory for the engine's {name}")
        self.graph = graphs.capture(self._stream, self._enqueue)

    def _enqueue(self) -> None:
        self.fitter.scale()
        self._infer()
        self._copy_back()

    def _infer(self) -> None:
        if not self._execution.execute_async_v3(self._stream.handle):
            raise GraphRefused("TensorRT does not run its engine")

    def _copy_back(self) -> None:
        cuda.memcpy_dtoh_async(self._candidates, self._gpu_candidates, self._stream)

    def add(self, slot: int) -> None:
        """The view that was last prepared. It is copied while the next one is."""
        try:
            self.fitter.copy_in(len(self.slots))
        except cuda.Error as error:
            raise EdgeError(f"CUDA failed: {error}") from error
        self.slots.append(slot)

    def launch(self) -> None:
        # If the GPU writes nothing, the last batch's answers must not pass for this one's.
        self._candidates[:, 0] = np.nan
        graphs.launch(self.graph, self._stream, self._enqueue)

    def finish(self) -> dict[int, np.ndarray]:
        """Each slot's candidates. The lane is empty afterwards."""
        graphs.wait_for(self._stream)
        slots, self.slots = self.slots, []
        return {slot: rows.copy() for slot, rows in zip(slots, self._candidates, strict=False)}

    def stages(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Each part of a launch, as a call that does it alone and waits."""

        def copy_in() -> None:
            for index in range(len(self._candidates)):
                self.fitter.copy_in(index)

        parts = {"copy_in": copy_in, "scale": self.fitter.scale, "network": self._infer, "copy_back": self._copy_back}
        for name, enqueue in parts.items():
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
