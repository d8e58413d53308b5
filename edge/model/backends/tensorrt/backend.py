"""Gathers jobs into batches, and sends each down a free stream."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

from edge.core.errors import EdgeError
from edge.core.picture import BgrPicture, Picture, Region
from edge.model.backends.base import Backend, EngineSpec, GraphRefused, Runnable, Tensors
from edge.model.backends.tensorrt import engines
from edge.model.backends.tensorrt.batch_stream import BatchStream
from edge.model.backends.tensorrt.engine_builder import error_logger
from edge.model.backends.tensorrt.fitter import proved_kernel
from edge.model.file import PIXELS
from edge.model.fitting import Fit, Placement

_LOGGER = error_logger(trt)
# For each size of batch, how many can be in flight.
STREAMS = {1: 3, 4: 2}


class Gpu:
    """Inside `with`, its context is the calling thread's."""

    def __init__(self) -> None:
        try:
            cuda.init()
            self.device = cuda.Device(0)
            self._context = self.device.retain_primary_context()
        except cuda.Error as error:
            raise EdgeError(f"no CUDA GPU can be opened ({error}); is this user in the group 'video'?") from error

    def __enter__(self) -> None:
        self._context.push()

    def __exit__(self, *_: object) -> None:
        cuda.Context.pop()


# Once, because pycuda detaches the context, under any other engine, when it drops an object that stands for it.
open_gpu = cache(Gpu)


class TensorRtBackend(Backend):
    name = "tensorrt"
    precisions = engines.PRECISIONS
    batches = tuple(STREAMS)
    may_refuse_int8_tail = True

    def __init__(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None:
        self._gpu, self._batch = open_gpu(), spec.batch
        self.slot_count = STREAMS[spec.batch] * spec.batch
        self._streams: list[BatchStream] = []
        self._gathering: BatchStream | None = None
        self._finished: dict[int, Tensors] = {}
        self._engine = self._runtime = None
        try:
            with self._gpu:
                self._open(network, spec, cache_dir)
        except BaseException as error:
            self.close()
            if isinstance(error, cuda.Error):
                raise GraphRefused(f"CUDA failed: {error}") from error
            raise

    def _open(self, network: Runnable, spec: EngineSpec, cache_dir: Path | None) -> None:
        self._runtime = runtime = trt.Runtime(_LOGGER)
        self._engine = engine = engines.open_engine(network, spec, cache_dir, runtime.deserialize_cuda_engine)
        inputs, outputs = network.graph.graph.input, spec.outputs_of(network)
        self.input_names = frozenset(each.name for each in inputs)
        kernel = None
        if PIXELS in self.input_names:
            capability = self._gpu.device.compute_capability()
            kernel = proved_kernel(capability, cache_dir, tuple(engine.get_tensor_shape(PIXELS)))
        self.scales_on = "cpu" if kernel is None else "gpu"
        for _ in range(STREAMS[spec.batch]):
            self._streams.append(BatchStream(engine, inputs, outputs, spec.batch, kernel))

    @classmethod
    def platform(cls) -> str:
        open_gpu()  # It says what to do if there is none.
        return engines.platform()

    def _stream_to_fill(self) -> BatchStream:
        self._gathering = self._gathering or next(stream for stream in self._streams if not stream.slots)
        return self._gathering

    def write(self, slot: int, name: str, values: np.ndarray) -> None:
        if name == PIXELS:
            picture = BgrPicture(values[0])
            self.fit(slot, picture, picture.whole, "stretch")
        else:
            self._stream_to_fill().write(name, values)

    def fit(self, slot: int, picture: Picture, region: Region, fit: Fit) -> Placement:
        return self._stream_to_fill().fit(picture, region, fit)

    def start(self, slot: int) -> None:
        with self._gpu:
            stream = self._stream_to_fill()
            stream.add(slot)
            if len(stream.slots) == self._batch:
                stream.launch()
                self._gathering = None

    def finish(self, slot: int) -> Tensors:
        if slot not in self._finished:
            stream = next(stream for stream in self._streams if slot in stream.slots)
            with self._gpu:
                if stream is self._gathering:  # No answer waits for a batch to fill.
                    stream.launch()
                    self._gathering = None
                self._finished |= stream.finish()
        return self._finished.pop(slot)

    def stages(self) -> Iterator[tuple[str, Callable[[], object]]]:
        with self._gpu:
            yield from self._streams[0].stages()

    def close(self) -> None:
        with self._gpu:  # Everything on the GPU has to go while its context is current.
            self._gathering = None
            while self._streams:
                self._streams.pop().close()
            self._engine = self._runtime = None
