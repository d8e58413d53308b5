"""python -m export.track -o OUT.onnx: trains the track network, or adapts the shipped one to your own clear rides."""

import pickle
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypeVar

import cv2
import numpy as np
import torch
import typer

from edge.config.camera import SHIPPED_NETWORKS
from edge.core.errors import EdgeError, InputError
from edge.model.executor import Executor
from edge.model.network_file import NetworkFile
from edge.sources import read_frames
from export.track import scenes, things, validation
from export.track.lessons import Lessons, SceneSource
from export.track.network import TrackNetwork
from export.track.paints import Paints
from export.track.sketches import sketched
from export.track.training import load, train

# The share of samples from each source.
REAL_SHARES = {"clear": 0.17, "tram-day": 0.11, "tram-night": 0.07, "winter": 0.17, "stills": 0.11}
SKETCHED_SHARE = 0.25
SIMULATED_SHARE = 0.12
OWN_SHARE = 0.4
# How much is drawn beforehand, for each minute of training and at most.
SKETCHES = (30, 900)
SIMULATED_RIDES = (4, 120)
SPRITES = (250, 6000)
# One in so many photographs and icons is kept for validation.
VALIDATED = 8
FRESH_RATE = 0.004
FURTHER_RATE = 0.0006

Made = TypeVar("Made")


def main(
    output: Annotated[Path, typer.Option("--output", "-o", help="The ONNX file to write.")],
    rides: Annotated[list[str] | None, typer.Argument(help="With --adapt: videos or folders of pictures.")] = None,
    adapt: Annotated[bool, typer.Option("--adapt", help="Teach the shipped network these rides, all clear.")] = False,
    data: Annotated[Path | None, typer.Option(help="The folder of real data. Needed unless you adapt.")] = None,
    furniture: Annotated[Path, typer.Option(help="Sweet Home 3D's libraries.")] = things.FURNITURE,
    minutes: Annotated[float, typer.Option(min=0.01, help="Of training, by the clock.")] = 20,
    start: Annotated[Path | None, typer.Option(help="Go on from this network.")] = None,
    rate: Annotated[float | None, typer.Option(min=0, help="The highest learning rate.")] = None,
    cache: Annotated[Path | None, typer.Option(help="Keeps what is drawn beforehand for your next run.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    if adapt != bool(rides) or not (adapt or data):
        raise InputError("give either --adapt and your clear rides, or --data")
    if output.suffix != ".onnx" or not output.parent.is_dir():
        raise InputError(f"{output}: the output should be an .onnx file in a folder that exists")
    if not any(furniture.glob("*.sh3f")):
        raise InputError(f"{furniture}: no furniture to put on the track; install sweethome3d-furniture")
    if data and not (data / "cab/clear.mp4").exists():
        raise InputError(f"{data}: the real data is not there")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    start = start or (SHIPPED_NETWORKS["track"] if adapt else None)
    network = load(start) if start else TrackNetwork()

    def made(name: str, make: Callable[[], Made]) -> Made:
        if not cache:
            return make()
        if not (path := cache / f"{name}.pickle").exists():
            cache.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())

    def amount(each_minute: int, most: int) -> int:
        return min(int(each_minute * minutes) + 2, most)

    sources, unseen, photographs = [], [], []
    for ride in rides or ():
        learnt, kept_back, views = _own(ride)
        sources.append(SceneSource(learnt, OWN_SHARE / len(rides or ())))
        unseen += kept_back
        photographs += views
    if data:
        real = made("real", lambda: list(scenes.real(data)))
        for name, share in REAL_SHARES.items():
            sources.append(SceneSource([scene for of, back, scene in real if of == name and not back], share))
        unseen += [scene for _, back, scene in real if back]
        photographs += map(scenes.read, sorted((data / "coco/images/train").glob("*.jpg")))
    icons = list(things.icons(furniture))
    paints = Paints(seed, [each for index, each in enumerate(photographs) if index % VALIDATED])
    taught_icons = [each for index, each in enumerate(icons) if index % VALIDATED]
    sprites = made("sprites", lambda: things.sprites(paints, taught_icons, amount(*SPRITES)))
    sketches = made("sketched", lambda: [sketched(paints) for _ in range(amount(*SKETCHES))])
    simulated = made("simulated", lambda: list(scenes.simulated(range(100, 100 + amount(*SIMULATED_RIDES)))))
    sources += [SceneSource(sketches, SKETCHED_SHARE), SceneSource(simulated, SIMULATED_SHARE)]

    rate = rate or (FURTHER_RATE if start else FRESH_RATE)
    train(network, Lessons(sources, sprites, paints), minutes, rate, output)
    for path in (start, output) if adapt and start else (output,):
        paints = Paints(0, photographs[::VALIDATED])
        sprites = things.sprites(paints, icons[::VALIDATED], min(amount(*SPRITES), validation.TRIALS))
        print(f"\n{path}, on frames and things that were kept back:")
        with Executor(NetworkFile.load(path)) as executor:
            print("\n".join(validation.report(executor, unseen, sprites, paints)))


def _own(ride: str) -> tuple[list[scenes.Scene], list[scenes.Scene], list[np.ndarray]]:
    with closing(read_frames(ride)) as frames:
        found, views = scenes.own(frames)
    if len(found) < VALIDATED:
        raise InputError(f"{ride}: rails are found in {len(found)} frames, and at least {VALIDATED} are needed")
    cut = len(found) - len(found) // VALIDATED
    return found[:cut], found[cut:], views


if __name__ == "__main__":
    try:
        typer.run(main)
    except EdgeError as error:
        sys.exit(f"error: {error}")
