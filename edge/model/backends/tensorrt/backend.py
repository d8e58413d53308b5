"""Gathers views into batches, and sends each down a free lane."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

from edge.core.errors import EdgeError
from edge.core.picture import Picture, Region
from edge.model.backends.base import Backend, GraphRefused, candidates_from, graph_to_run
from edge.model.backends.tensorrt.engine_builder import build_in_child, error_logger
from edge.model.backends.tensorrt.engine_cache import BuildInterrupted, EngineCache
from edge.model.backends.tensorrt.fitter import proved_kernel
from edge.model.backends.tensorrt.lane import Lane
from edge.model.detections import Detections
from edge.model.file import ModelFile, Precision
from edge.model.fitting import Fit, Placement

_LOGGER = error_logger(trt)


@cache
def _open_gpu() -> tuple[Any, Any]:
    """Once, because pycuda detaches the context, under any other engine, when it drops an object that stands for it."""
    try:
        cuda.init()
        device = cuda.Device(0)
        return device, device.retain_primary_context()
    except cuda.Error as error:
        raise EdgeError(f"no CUDA GPU can be opened ({error}); is this user in the group 'video'?") from error


class TensorRtBackend(Backend):
    name = "tensorrt"
    float_name = "fp16"
    lane_count = 3

    def __init__(self, model: ModelFile, precision: Precision, cache_dir: Path | None) -> None:
        device, context = _open_gpu()
        platform = f"{device.name()} {device.compute_capability()}, TensorRT {trt.__version__}"
        graph = graph_to_run(model, precision, self.batch).to_model().SerializeToString()
        engines = EngineCache(cache_dir, graph, platform, has_fallback=precision == "int8" or self.batch > 1)
        self._lanes: list[Lane] = []
        self._gathering: Lane | None = None
        self._finished: dict[int, np.ndarray] = {}
        self._engine = None
        context.push()
        try:
            self._runtime = trt.Runtime(_LOGGER)
            self._engine = engines.open(self._build, self._runtime.deserialize_cuda_engine)
            kernel = proved_kernel(device.compute_capability(), cache_dir, (self.batch, model.height, model.width, 3))
            self.scales_on = "cpu" if kernel is None else "gpu"
            self._lanes.extend(Lane(self._engine, kernel) for _ in range(self.lane_count))
        except BaseException as error:
            self.close()
            if isinstance(error, cuda.Error):
                raise GraphRefused(f"CUDA failed: {error}") from error
            raise

    def _build(self, graph: bytes) -> bytes:
        return build_in_child(graph)

    @classmethod
    def forms(cls) -> list[type[Backend]]:
        return [TensorRtBackend, BatchedTensorRtBackend]

    @property
    def slot_count(self) -> int:
        return self.lane_count * self.batch

    def fill(self, slot: int, picture: Picture, region: Region, fit: Fit) -> Placement:
        lane = self._gathering = self._gathering or next(lane for lane in self._lanes if not lane.slots)
        return lane.fitter.prepare(len(lane.slots), picture, region, fit)

    def start(self, slot: int, min_score: float) -> None:
        assert self._gathering
        self._gathering.add(slot)
        if len(self._gathering.slots) == self.batch:
            self._gathering.launch()
            self._gathering = None

    def finish(self, slot: int, min_score: float) -> Detections:
        if slot not in self._finished:
            lane = next(lane for lane in self._lanes if slot in lane.slots)
            if lane is self._gathering:  # No answer waits for a batch to fill.
                lane.launch()
                self._gathering = None
            self._finished |= lane.finish()
        return candidates_from(self._finished.pop(slot), min_score)

    def stages(self, min_score: float) -> Iterator[tuple[str, Callable[[], object]]]:
        return self._lanes[0].stages()

    def close(self) -> None:
        # Everything on the GPU has to go while its context is still current.
        self._gathering = None
        while self._lanes:
            self._lanes.pop().close()
        self._engine = self._runtime = None
        cuda.Context.pop()


class BatchedTensorRtBackend(TensorRtBackend):
    batch = 4
    lane_count = 2

    def _build(self, graph: bytes) -> bytes:
        try:
            return build_in_child(graph)
        except BuildInterrupted as error:  # Batches are not worth blind minutes at every start.
            raise GraphRefused(str(error)) from error
