"""Commands that try a model on this machine, and on footage."""

import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.core.errors import InputError
from edge.system.hardware import BackendName

app = Typer()

SOURCE_HELP = "A picture, a folder of pictures, a video, a camera's address or a GStreamer pipeline."
ModelArgument = Annotated[Path, Argument(metavar="MODEL.onnx", help="A model file from edge-export.")]
BACKEND_HELP = "The runtime. auto is TensorRT on a GPU and OpenVINO on a CPU."
Backend = Annotated[BackendName, Option(help=BACKEND_HELP)]
Threshold = Annotated[float | None, Option(help="The lowest score that counts.", show_default="the model's")]
BitDepth = Annotated[int | None, Option(help="How many bits of 16-bit pixels are in use.")]


@app.command()
def build(
    model: ModelArgument,
    backend: Backend = "auto",
    cache_dir: Annotated[
        Path | None, Option(file_okay=False, help="Where engines are kept.", show_default="~/.cache/rail-edge")
    ] = None,
) -> None:
    """Build and cache the engines of a model and of the unit's own networks, and test them on their known answers."""
    from edge.config.camera import SHIPPED_NETWORKS
    from edge.model.backends import backend_class
    from edge.model.backends.tensorrt.engine_cache import forget_interruptions
    from edge.model.boxes import BoxNetwork
    from edge.model.executor import Executor
    from edge.model.file import ModelFile
    from edge.model.network_file import NetworkFile

    detector = BoxNetwork(ModelFile.load(model))
    forget_interruptions(cache_dir)
    for network, batch in (
        *((detector, batch) for batch in backend_class(backend).batches),
        *((NetworkFile.load(path), 1) for path in SHIPPED_NETWORKS.values()),
    ):
        started = time.monotonic()
        with Executor(network, backend, batch > 1, cache_dir) as executor:
            print(f"{network.id}: passed its self-test on {executor.description}", end=", ")
            print(f"after {time.monotonic() - started:.1f} s", flush=True)
            if executor.has_failed:
                print(f"stepped down from {executor.step_down}")


@app.command()
def detect(
    model: ModelArgument,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=SOURCE_HELP)],
    threshold: Threshold = None,
    backend: Backend = "auto",
    bit_depth: BitDepth = None,
) -> None:
    """Print what the model finds in every frame."""
    from edge.cli.detect import detect_in
    from edge.cli.output import print_records
    from edge.model.detector import BoxDetector
    from edge.model.file import ModelFile
    from edge.sources.source import identify

    identified = [identify(source, bit_depth=bit_depth) for source in sources]
    with (
        BoxDetector(ModelFile.load(model), backend, threshold) as detector,
        closing(detect_in(detector, identified)) as records,
    ):
        print_records(records)


@app.command()
def rails(
    pictures: Annotated[list[Path], Argument(metavar="PICTURE...", help="Pictures, or folders of them.")],
    draw: Annotated[Path | None, Option(metavar="FOLDER", help="Also draw the rails, into this folder.")] = None,
) -> None:
    """Print both rails of the own track in each picture."""
    from edge.cli.output import print_records
    from edge.cli.rails import rails_in

    print_records(rails_in(pictures, draw))


@app.command()
def replay(
    source: Annotated[str, Argument(metavar="SOURCE", help=SOURCE_HELP)],
    mode: Annotated[str | None, Option(metavar="cab|linescan", help="The kind of inspection.")] = None,
    model: Annotated[Path | None, Option(help="A model file from edge-export.")] = None,
    config: Annotated[Path | None, Option(help="Take a camera's settings from here; other options win.")] = None,
    camera: Annotated[str | None, Option(help="Which camera of --config.", show_default="the first")] = None,
    fps: Annotated[float | None, Option(help="The frame rate at which the source was recorded.")] = None,
    speed: Annotated[float | None, Option(metavar="KM/H", help="The vehicle's speed.", show_default="unknown")] = None,
    video: Annotated[Path | None, Option(metavar="OUT.mp4", help="Also draw the results into this video.")] = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Also show the trains wagon by wagon.")] = None,
    mm_per_px: Annotated[float | None, Option(help="The size of a strip's pixel on the wagon.")] = None,
    top: Annotated[str | None, Option(metavar="first|last", help="Which pixel of a strip's line is up.")] = None,
    threshold: Threshold = None,
    backend: Annotated[BackendName | None, Option(help=BACKEND_HELP, show_default="auto")] = None,
    bit_depth: BitDepth = None,
) -> None:
    """Print the state and the events that the service would give for a recording."""
    from edge.cli.output import print_records
    from edge.config import camera_from_options, load_config
    from edge.core.motion import steady_motion

    if config:
        settings = dict(load_config(config).camera_named(camera))
    elif mode and model and not camera:
        settings = {"name": "replay"}
    else:
        raise InputError("give --mode and --model, or --config (with --camera, if it has several)")
    options = {"mode": mode, "model": model, "fps": fps, "threshold": threshold, "backend": backend}
    options |= {"source": source, "bit_depth": bit_depth}
    settings |= {key: value for key, value in options.items() if value is not None}
    if scan := {key: value for key, value in {"mm_per_px": mm_per_px, "top": top}.items() if value is not None}:
        settings["scan"] = dict(settings.get("scan", {})) | scan
    chosen = camera_from_options(**settings)
    if chosen.mode == "cab" and not report:
        from edge.cab.replay import replay as replay_ride

        records = replay_ride(chosen, steady_motion(speed), video)
    elif chosen.mode == "linescan" and not video:
        from edge.linescan.replay import replay as replay_trains

        records = replay_trains(chosen, steady_motion(speed), report)
    else:
        raise InputError("--video is for cab mode, and --report for line-scan mode")
    with closing(records):
        print_records(records)
