"""python -m export.splitting OUT.onnx: trains the splitting network on drawn trains alone."""

import time
from collections import deque
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
import typer
from torch.nn import functional

from edge.linescan.splitting.features import ROWS, WINDOW
from export.shipping import ship
from export.splitting.canvas import Dice
from export.splitting.network import SplittingNetwork
from export.splitting.samples import Sample, simulated, sketched
from export.training.optimiser import Muon

# New sketched samples in a batch. As many earlier ones are shown mirrored, since drawing costs as much as learning.
SKETCHED = 5
# New samples from the simulator in a batch. As many earlier ones are shown mirrored.
SIMULATED = 2
REPORT_STEPS = 250


def _losses(outputs: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    logits = functional.binary_cross_entropy_with_logits(outputs[:, :3], answers[:, :3], reduction="none")
    scale = functional.smooth_l1_loss(outputs[:, 3:], answers[:, 3:4], reduction="none", beta=0.2)
    return (torch.cat([logits, scale], 1) * answers[:, 4:]).mean((0, 2)) * torch.tensor([10, 1.5, 1.5, 0.5])


def ship_splitter(graph: onnx.ModelProto, output: Path) -> None:
    # In coarse steps, which take little room in the file.
    windows = [np.round(planes * 4) / 4 for planes, _ in islice(sketched(Dice(0)), 4)]
    ship("splitter", graph, [{"planes": np.stack(pair)} for pair in (windows[:2], windows[2:])], output)


def _save(network: SplittingNetwork, output: Path) -> None:
    torch.save(network.state_dict(), output.with_suffix(".pt"))
    blank, names = torch.zeros(2, 2, ROWS, WINDOW), {"input_names": ["planes"], "output_names": ["answers"]}
    torch.onnx.export(network.eval(), (blank,), output, opset_version=17, dynamo=False, **names)  # type: ignore[arg-type]
    ship_splitter(onnx.load(output), output)
    network.train()


def main(output: Path, minutes: float = 30, rate: float = 0.0025, seed: int = 0, resume: Path | None = None) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    dice, network = Dice(seed), SplittingNetwork()
    if resume:
        network.load_state_dict(torch.load(resume))
    network.to(memory_format=torch.channels_last)
    kernels = [each for name, each in network.named_parameters() if each.dim() == 4 and "answers" not in name]
    others = [each for each in network.parameters() if all(each is not kernel for kernel in kernels)]
    optimiser = Muon([{"params": kernels, "weight_decay": 0.08}, {"params": others, "weight_decay": 0}], kernels)
    sketches, simulations, total = sketched(dice), simulated(dice), torch.zeros(4)
    earlier: deque[Sample] = deque(maxlen=1000)
    started = time.monotonic()
    for step in count(1):
        left = 1 - (time.monotonic() - started) / 60 / minutes
        batch = [*islice(sketches, SKETCHED), *islice(simulations, SIMULATED)]
        earlier.extend((planes[..., ::-1], answers[..., ::-1]) for planes, answers in batch)
        batch += dice.sample(earlier, len(batch))
        planes, answers = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        losses = _losses(network(planes.contiguous(memory_format=torch.channels_last)), answers)
        network.zero_grad()
        losses.sum().backward()
        for group in optimiser.param_groups:
            group["lr"] = rate * min(step / 30, max(left, 0.01))
        optimiser.step()
        total += losses.detach()
        if step % REPORT_STEPS == 0:
            print(step, "coupler, vehicle, end and scale losses:", (total / REPORT_STEPS).numpy().round(3), flush=True)
            total.zero_()
            _save(network, output)
        if left < 0:
            _save(network, output)
            return


if __name__ == "__main__":
    typer.run(main)
