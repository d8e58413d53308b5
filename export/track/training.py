"""Teaches the network for a given time, and reads and writes its file."""

import copy
import io
import time
from itertools import count
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from edge.core.errors import InputError
from edge.model.network_file import NetworkFile
from export.shipping import ship
from export.track.lessons import Lessons
from export.track.network import TrackNetwork
from export.track.paints import Paints
from export.track.samples import lesson
from export.track.sketches import sketched
from export.track.things import sprites
from export.training.optimiser import Muon

LOSS_WEIGHTS = {"foot": 7.0, "body": 1.5, "unreadable": 2.0, "rails": 0.6, "missed": 9.0, "false alarm": 0.3}
WARM_UP_STEPS = 60
# The weights that are kept are the mean of about this many steps.
AVERAGED_STEPS = 400
REPORT_STEPS = 500
KNOWN_ANSWERS = 3


def load(path: Path) -> TrackNetwork:
    network, stored = TrackNetwork(), NetworkFile.load(path).graph.graph.initializer
    try:
        network.load_state_dict({each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored})
    except RuntimeError as error:
        raise InputError(f"{path} is no track network of this release") from error
    return network


def save(network: TrackNetwork, path: Path) -> None:
    """Nothing is folded, so that the file can be trained further. Its known answers are for drawn track."""
    paints = Paints(0, [np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)])
    drawn = sprites(paints, (), 8)
    samples = [{"strip": lesson(sketched(paints), paints, drawn).tensor[None]} for _ in range(KNOWN_ANSWERS)]
    torch.onnx.export(
        network.eval(),
        (torch.from_numpy(samples[0]["strip"]),),
        stored := io.BytesIO(),  # type: ignore[arg-type]
        input_names=["strip"],
        output_names=["cells", "rails"],
        opset_version=17,
        do_constant_folding=False,
        dynamo=False,
    )
    ship("track", onnx.load_model_from_string(stored.getvalue()), samples, path)


def train(network: TrackNetwork, lessons: Lessons, minutes: float, rate: float, output: Path) -> None:
    """The rate falls to nothing by the clock. `output` is written as it goes, and a later run can start from it."""
    network.train().to(memory_format=torch.channels_last)
    mean = copy.deepcopy(network)
    live, kept = ([x for x in each.state_dict().values() if x.is_floating_point()] for each in (network, mean))
    kernels = [x for name, x in network.named_parameters() if name.endswith(".0.weight")]
    others = [x for x in network.parameters() if all(x is not kernel for kernel in kernels)]
    optimiser = Muon([{"params": kernels, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}], kernels)
    quick_halves = torch.cpu._is_avx512_bf16_supported()
    started, total = time.monotonic(), torch.zeros(len(LOSS_WEIGHTS))
    for step in count(1):
        left = 1 - (time.monotonic() - started) / 60 / minutes
        batch = lessons.batch()
        strips, cells, rails = (torch.from_numpy(np.stack(x)) for x in zip(*(x.arrays for x in batch), strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=quick_halves):
            cell_logits, rail_logits = network(strips.contiguous(memory_format=torch.channels_last))
        losses = _losses(cell_logits, rail_logits, cells.float(), rails.float())
        network.zero_grad()
        losses.mean(0).sum().backward()
        for group in optimiser.param_groups:
            group["lr"] = rate * min(step / WARM_UP_STEPS, max(left, 0.01))
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(kept, live, max(1 / AVERAGED_STEPS, 10 / (step + 9)))
            false_alarms = _worst_false_alarm(cell_logits, cells.float()).sigmoid()
            lessons.learn_from(batch, losses.sum(1).numpy(), false_alarms.numpy())
            total += losses.mean(0)
        if step % REPORT_STEPS == 0 or left < 0:
            means = zip(LOSS_WEIGHTS, total / ((step - 1) % REPORT_STEPS + 1), strict=True)
            print(f"step {step}, losses:", ", ".join(f"{name} {loss:.3f}" for name, loss in means), flush=True)
            total.zero_()
            save(mean, output)
        if left < 0:
            return


def _losses(cell_logits: Tensor, rail_logits: Tensor, cells: Tensor, rails: Tensor) -> Tensor:
    """For each sample and each of LOSS_WEIGHTS."""
    entropy = functional.binary_cross_entropy_with_logits
    by_cell = entropy(cell_logits, cells[:, :3], cells[:, 3:], reduction="none").mean((2, 3))
    by_row = entropy(rail_logits, rails[:, 0], rails[:, 1], reduction="none").mean(1)
    # The reader goes by the highest cell, so that is taught too: high near each foot, and low on all the rest.
    peaks = functional.max_pool2d(cell_logits[:, 0], 3, 1, 1)
    missed = (functional.softplus(-peaks) * cells[:, 0] * cells[:, 3]).mean((1, 2))
    false_alarm = functional.softplus(_worst_false_alarm(cell_logits, cells))
    return torch.column_stack([by_cell, by_row, missed, false_alarm]) * torch.tensor(list(LOSS_WEIGHTS.values()))


def _worst_false_alarm(cell_logits: Tensor, cells: Tensor) -> Tensor:
    is_bare = (functional.max_pool2d(cells[:, 0], 5, 1, 2) == 0) & (cells[:, 3] == 1)
    return torch.where(is_bare, cell_logits[:, 0], -30).amax((1, 2))
