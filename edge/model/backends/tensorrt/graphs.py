"""CUDA graphs, which pycuda lacks: many copies and kernels that a single call launches."""

import logging
from collections.abc import Callable
from typing import Any

import pycuda.driver as cuda
from cuda.bindings import driver

from edge.core.errors import EdgeError
from edge.model.backends.tensorrt.engines import checked

log = logging.getLogger(__name__)


def capture(stream: Any, enqueue: Callable[[], None]) -> Any:
    """The graph of what `enqueue` puts on the stream, or None if that cannot be recorded."""
    # The first run allocates, which a capture does not allow.
    enqueue()
    stream.synchronize()
    checked(driver.cuStreamBeginCapture(stream.handle, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
    try:
        try:
            enqueue()
        finally:
            (recorded,) = checked(driver.cuStreamEndCapture(stream.handle))
        (graph,) = checked(driver.cuGraphInstantiate(recorded, 0))
    except (EdgeError, cuda.Error) as error:
        log.warning("running without a CUDA graph, which is slower: %s", error)
        return None
    checked(driver.cuGraphDestroy(recorded))
    return graph


def launch(graph: Any, stream: Any, enqueue: Callable[[], None]) -> None:
    if graph is None:
        enqueue()
    else:
        checked(driver.cuGraphLaunch(graph, stream.handle))


def wait_for(stream: Any) -> None:
    checked(driver.cuStreamSynchronize(stream.handle))


def destroy(graph: Any, stream: Any) -> None:
    """Raises nothing, since it may follow a CUDA error."""
    driver.cuStreamSynchronize(stream.handle)
    if graph is not None:
        driver.cuGraphExecDestroy(graph)
