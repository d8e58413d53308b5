"""CUDA graphs, which pycuda lacks: many copies and kernels that a single call launches."""

import logging
from collections.abc import Callable
from typing import Any

import pycuda.driver as cuda
from cuda.bindings import driver

from edge.core.errors import EdgeError

log = logging.getLogger(__name__)


def capture(stream: Any, enqueue: Callable[[], None]) -> Any:
    """The graph of what `enqueue` puts on the stream, or None if that cannot be recorded."""
    # The first run allocates, which a capture does not allow.
    enqueue()
    stream.synchronize()
    _checked(driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
    try:
        try:
            enqueue()
        finally:
            (recorded,) = _checked(driver.cuStreamEndCapture(stream.handle))
        (graph,) = _checked(driver.cuGraphInstantiate(recorded, 0))
    except (EdgeError, cuda.Error) as error:
        log.warning("running without a CUDA graph, which is slower: %s", error)
        return None
    _checked(driver.cuGraphDestroy(recorded))
    return graph


def launch(graph: Any, stream: Any, enqueue: Callable[[], None]) -> None:
    if graph is None:
        enqueue()
    else:
        _checked(driver.cuGraphLaunch(graph, stream.handle))


def wait_for(stream: Any) -> None:
    _checked(driver.cuStreamSynchronize(stream.handle))


def destroy(graph: Any, stream: Any) -> None:
    """Raises nothing, since it may follow a CUDA error."""
    driver.cuStreamSynchronize(stream.handle)
    if graph is not None:
        driver.cuGraphExecDestroy(graph)


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise EdgeError(f"CUDA failed with {result[0].name}")
    return result[1:]
