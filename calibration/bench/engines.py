"""Opens every form in which a model can run here, and compares each with onnxruntime on the CPU."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.bench.frames import as_bgr, as_nv12
from calibration.bench.timing import time_stages
from calibration.datasets import Dataset
from calibration.evaluation import score
from edge.core.errors import EdgeError
from edge.model.backends import BackendName, backend_class, resolve
from edge.model.detections import Detections
from edge.model.detector import Detector
from edge.model.file import ModelFile
from edge.model.known_answers import WEAKEST_SHARE, error_of, pixels_of

log = logging.getLogger(__name__)

MAX_MAP_DIFFERENCE = 0.2


@dataclass(frozen=True)
class _Results:
    found: list[Detections]
    """In the model's own pictures, as camera frames."""
    map: float | None


def try_engines(
    model: ModelFile, backend: BackendName, dataset: Dataset | None, seconds: float
) -> Iterator[dict[str, Any]]:
    """A record for each engine. One that fails does not stop the others."""
    engines = [(name, kind) for name in _backends(backend) for kind in backend_class(name).forms()]
    for version in (model, model.in_float()) if model.metadata.precision == "int8" else (model,):
        with Detector(version, "onnxruntime-cpu") as reference:
            if reference.step_down:
                raise EdgeError(f"the reference cannot run this model in INT8: {reference.step_down}")
            expected = _results_of(reference, dataset)
        for name, kind in engines:
            precision = "int8" if version.metadata.precision == "int8" else kind.float_name
            record = {"backend": kind.name, "precision": precision, "batch": kind.batch}
            log.info("trying {backend} in {precision}, {batch} at once".format(**record))
            try:
                started = time.monotonic()
                with Detector(version, name, batched=kind.batch > 1) as detector:
                    if (detector.precision, detector.backend.batch) != (precision, kind.batch):
                        raise EdgeError(detector.step_down or "the batch engine failed; the log says why")
                    record |= {"scales_on": detector.backend.scales_on, "start_s": round(time.monotonic() - started, 1)}
                    record |= _compare(version, _results_of(detector, dataset), expected)
                    record |= time_stages(detector, seconds)
            except EdgeError as error:
                record["problem"] = str(error)
            yield record | {"result": "FAIL" if record["problem"] else "pass"}


def _backends(name: BackendName) -> list[BackendName]:
    backend_class("onnxruntime-cpu")  # This says what to install.
    import onnxruntime

    has_cuda = resolve("onnxruntime") == "onnxruntime-cuda"
    if name == "auto" and has_cuda and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        return [name, "onnxruntime-cuda"]
    return [name]


def _results_of(detector: Detector, dataset: Dataset | None) -> _Results:
    answers, deployed = detector.model.metadata.known_answers, detector.threshold
    size = (2 * detector.model.width, 2 * detector.model.height)
    frames = [form(pixels_of(answer.jpeg), size) for answer in answers for form in (as_nv12, as_bgr)]
    detector.threshold = min(answer.confident for answer in answers) * WEAKEST_SHARE
    found = list(detector.detect_each(frames))
    detector.threshold = deployed
    return _Results(found, score(detector, dataset).map if dataset else None)


def _compare(model: ModelFile, results: _Results, expected: _Results) -> dict[str, Any]:
    answers = [answer for answer in model.metadata.known_answers for _ in (as_nv12, as_bgr)]
    errors, problem = [], None
    for found, wanted, answer in zip(results.found, expected.found, answers, strict=True):
        # The reference's best object counts even if this form of the picture has weakened it.
        confident = min(answer.confident, float(wanted.scores.max(initial=0)))
        if len(wanted):
            update = {"detections": wanted.to_rows().tolist(), "confident": confident}
            errors.append(error_of(found, answer.model_copy(update=update)))
            if not errors[-1] <= answer.tolerance:
                problem = f"scores on {answer.name} are off by {errors[-1]:.2f}, over {answer.tolerance:.2f}"
    if not errors:
        raise EdgeError("the reference finds nothing in the model's own pictures, so there is nothing to compare")
    record: dict[str, Any] = {"score_error": round(float(np.nan_to_num(max(errors), posinf=1)), 3)}
    if results.map is not None and expected.map is not None:
        record |= {"map50_95": round(results.map, 2), "reference_map50_95": round(expected.map, 2)}
        if not abs(results.map - expected.map) <= MAX_MAP_DIFFERENCE:
            problem = f"mAP50-95 is {results.map - expected.map:+.2f} from the reference's, over {MAX_MAP_DIFFERENCE}"
    return record | {"problem": problem}
