"""Turns a float model into an INT8 one, choosing everything on the calibration pictures."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from calibration.bias import corrected_biases
from calibration.datasets import Dataset
from calibration.distortion import candidates_of, distortion
from calibration.equalisation import equalised
from calibration.placement import Group, buildable, insert_quantisers, multiplications, worth_quantising
from calibration.probe import Probe
from calibration.ranges import best_scale, histogram, holds_only_numbers, lowest_value
from calibration.sensitivity import sensitivities
from edge.core.errors import EdgeError
from edge.model.backends.unsigned import use_unsigned_activations
from edge.model.file import BOXES, SCORES, ModelFile
from edge.model.fitting import fitted
from edge.model.graph import FLOAT_ORIGINAL, Graph
from edge.system.terminal import with_progress

_DISTORTION_PER_MAP_POINT = 0.0012
_LATER_ATTEMPTS = (0.8, 1 / 3)
"""Each one's share of the distortion before it. The small step mends a narrow miss at little cost in speed."""
_ERROR_POWER = 2.15
_CAUTIOUS_ERROR_POWER = 2.5
"""For the built-in pictures, whose peaks the user's own may well exceed."""
_EQUALISING_PICTURES = 64
_BIAS_PICTURES = 32
_DISTORTION_PICTURES = 64


@dataclass(frozen=True)
class Quantised:
    model: ModelFile
    float_layers: list[str]
    int8_layers: int


@dataclass(frozen=True)
class _Calibration:
    model: onnx.ModelProto
    scales: Mapping[Group, float]
    lowest_steps: Mapping[Group, int]
    biases: Mapping[str, np.ndarray]

    def applied_to(self, groups: Sequence[Group]) -> tuple[Graph, dict[str, int]]:
        graph = Graph(self.model)
        producers = graph.producers()
        for name in (name for group in groups for name in group.convolutions):
            bias = producers[name].input[2]
            graph.constants[bias + FLOAT_ORIGINAL] = graph.constants[bias]
            graph.constants[bias] = self.biases[name]
        insert_quantisers(graph, groups, self.scales)
        return graph, {tensor: self.lowest_steps[group] for group in groups for tensor in group.tensors}


def quantised_versions(model: ModelFile, dataset: Dataset, map_budget: float) -> Iterator[Quantised]:
    """The one with the fewest float layers that should meet the budget, and then more careful ones."""

    def pictures(step: str, most: int | None = None) -> Iterator[np.ndarray]:
        for sample in with_progress(dataset.calibration[:most], step):
            yield fitted(sample.read(), model.height, model.width, model.metadata.fit)

    groups = worth_quantising(Graph(model.graph))
    if not groups:
        raise EdgeError("this network has no convolutions that INT8 could speed up: export it without --int8")
    balanced = equalised(model.graph, groups, pictures("Equalising channels", _EQUALISING_PICTURES))
    counts = _histograms(balanced, groups, pictures("Measuring ranges"))
    power = _CAUTIOUS_ERROR_POWER if dataset.built_in else _ERROR_POWER
    scales = {group: best_scale(counts[group], power) for group in groups}
    calibration = _Calibration(
        balanced,
        scales,
        {group: min(128, math.ceil(-lowest_value(counts[group]) / scales[group])) for group in groups},
        corrected_biases(balanced, scales, pictures("Correcting biases", _BIAS_PICTURES)),
    )
    shown = list(pictures("Reading pictures", _DISTORTION_PICTURES))
    for kept in _groups_within(map_budget * _DISTORTION_PER_MAP_POINT, calibration, shown):
        graph, lowest_steps = calibration.applied_to(kept)
        metadata = model.metadata.model_copy(update={"precision": "int8", "lowest_steps": lowest_steps})
        in_int8 = {name for group in kept for name in group.convolutions}
        in_float = [conv.output[0] for conv in graph.of_type("Conv") if conv.output[0] not in in_int8]
        yield Quantised(ModelFile(graph.to_model(keep_originals=True), metadata), in_float, len(in_int8))


def _histograms(
    model: onnx.ModelProto, groups: Sequence[Group], pictures: Iterator[np.ndarray]
) -> dict[Group, np.ndarray]:
    owners = {tensor: group for group in groups for tensor in group.tensors}
    counts = {group: histogram(np.zeros(1, np.float32)) for group in groups}
    for tensors in Probe(Graph(model), list(owners)).run(pictures):
        for group, values in zip(owners.values(), tensors, strict=True):
            counts[group] += histogram(values)
    if damaged := [group.tensors[0] for group in groups if not holds_only_numbers(counts[group])]:
        raise EdgeError(f"the float model computes NaN or infinity at {damaged[0]}: its weights are damaged")
    return counts


def _groups_within(limit: float, calibration: _Calibration, pictures: list[np.ndarray]) -> Iterator[list[Group]]:
    """All the groups, less the fewest that bring the distortion under the limit; then under lower ones."""
    in_float = Probe(Graph(calibration.model), [BOXES, SCORES]).run(pictures)
    references = [candidates_of(boxes, scores) for (boxes,), (scores,) in in_float]

    def distortion_of(groups: Sequence[Group]) -> float:
        graph, lowest_steps = calibration.applied_to(groups)
        use_unsigned_activations(graph, lowest_steps)
        outputs = Probe(graph, [BOXES, SCORES]).run(with_progress(pictures, f"Trying {len(groups)} INT8 tensors"))
        return distortion(references, outputs)

    kept = list(calibration.scales)
    harm: dict[Group, float] = {}
    measured = distortion_of(kept)
    for share in (*_LATER_ATTEMPTS, 0):
        while kept and measured > limit:
            harm = harm or sensitivities(calibration.model, calibration.scales, pictures, references)
            kept = _least_harmful(Graph(calibration.model), kept, harm, limit / measured)
            measured = distortion_of(kept) if kept else 0
        if not kept:
            return
        yield kept
        limit = measured * share


def _least_harmful(graph: Graph, groups: list[Group], harm: Mapping[Group, float], share: float) -> list[Group]:
    """The groups that save most time for this share of the harm. The groups' errors roughly add up."""
    work = multiplications(graph)
    # Even the smallest float layer costs conversions on both sides.
    least = sum(work.values()) / len(work)
    ranked = sorted(groups, key=lambda group: harm[group] / sum(work[name] + least for name in group.convolutions))
    total = np.cumsum([harm[group] for group in ranked])
    return buildable(graph, ranked[: min(int(np.searchsorted(total, total[-1] * share)), len(ranked) - 1)])
