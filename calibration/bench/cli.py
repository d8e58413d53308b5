"""The `edge-bench` command. It imports what it needs late, so that help and usage errors come at once."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge.core.errors import EdgeError
from edge.model.backends import BackendName
from edge.system.terminal import new_app, run_app

app = new_app("Build each engine of a model, check it against the reference, and time it stage by stage.")

_ROWS = {
    "precision": "precision",
    "batch": "views at once",
    "scales_on": "scales on",
    "start_s": "build or load, s",
    "score_error": "score error",
    "map50_95": "mAP50-95",
    "reference_map50_95": "the reference's",
    "prepare_ms": "prepare, ms",
    "copy_in_ms": "copy in, ms",
    "scale_ms": "scale, ms",
    "network_ms": "network, ms",
    "copy_back_ms": "copy back, ms",
    "boxes_ms": "boxes, ms",
    "latency_ms": "frame to boxes, ms",
    "latency_p99_ms": "99th percentile, ms",
    "frames_per_s": "frames/s",
    "bgr_latency_ms": "BGR frame to boxes, ms",
    "bgr_frames_per_s": "BGR frames/s",
    "result": "result",
}


@app.command(no_args_is_help=True)
def bench(
    model: Annotated[Path, Argument(metavar="MODEL.onnx", help="A model file from edge-export.")],
    data: Annotated[Path | None, Option(help="A labelled data set, on which to compare mAP too.")] = None,
    backend: Annotated[BackendName, Option(help="auto adds onnxruntime on CUDA, where it is installed.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    seconds: Annotated[float, Option(min=0.01, max=600, help="How long each figure is timed.")] = 1.0,
) -> None:
    """Exit status 1 means that an engine cannot be built or does not give the reference's answers."""
    from calibration.bench.engines import engines_in_use, try_engines
    from calibration.datasets import open_dataset
    from edge.model.file import ModelFile

    loaded = ModelFile.load(model)
    dataset = open_dataset(data, tuple(loaded.classes)) if data else None
    records = list(try_engines(loaded, backend, dataset, seconds))
    print(json.dumps(records, indent=2) if as_json else _table(records))
    for line in engines_in_use(loaded, records):
        print(line, file=sys.stderr)
    if failed := [record for record in records if record["problem"]]:
        lines = ("{backend} in {precision}, {batch} at once: {problem}".format(**record) for record in failed)
        raise EdgeError("\n".join(lines))


def _table(records: list[dict[str, Any]]) -> str:
    rows = {"backend": "", **{key: name for key, name in _ROWS.items() if any(key in each for each in records)}}
    columns = [[str(record.get(key, "-")) for key in rows] for record in records]
    columns = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join([f"{name:<22}", *cells]) for name, *cells in zip(rows.values(), *columns, strict=True))


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
