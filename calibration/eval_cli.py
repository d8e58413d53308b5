"""The `edge-eval` command. It imports what it needs late, so that help and usage errors come at once."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge.model.backends import BackendName
from edge.system.terminal import new_app, run_app

app = new_app("Score models on labelled pictures.")

_COLUMNS = {
    "runs_in": "runs in",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "precision": "precision",
    "recall": "recall",
    "miss_rate": "miss rate",
    "frames_per_s": "frames/s",
}


@app.command(no_args_is_help=True)
def evaluate(
    models: Annotated[list[Path], Argument(metavar="MODEL.onnx...", help="Model files from edge-export.")],
    data: Annotated[Path, Option(help="A YOLO, COCO or Pascal VOC data set: its folder, YAML or JSON file.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, with the figures of each class too.")] = False,
    backend: Annotated[BackendName, Option(help="auto is TensorRT on a GPU and OpenVINO on a CPU.")] = "auto",
    threshold: Annotated[
        float | None, Option(help="The score at which precision and recall are taken.", show_default="each model's")
    ] = None,
) -> None:
    """Print the accuracy and speed of models side by side. Accuracy is in points, from 0 to 100."""
    from calibration.datasets import open_dataset
    from calibration.evaluation import measure
    from edge.model.file import ModelFile

    loaded = [ModelFile.load(path) for path in models]
    datasets = {names: open_dataset(data, names) for names in dict.fromkeys(tuple(model.classes) for model in loaded)}
    records = [
        {"model": str(path), **measure(model, datasets[tuple(model.classes)], backend, threshold).to_record()}
        for path, model in zip(models, loaded, strict=True)
    ]
    print(json.dumps(records, indent=2) if as_json else _table(records))


def _table(records: list[dict[str, Any]]) -> str:
    rows = [["model", *_COLUMNS.values()]]
    for record in records:
        cells = (record[key] for key in ("model", *_COLUMNS))
        rows.append([cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in rows]
    thresholds = ", ".join(dict.fromkeys(f"{record['threshold']:g}" for record in records))
    first = records[0]
    return "\n".join([*lines, f"{first['pictures']} pictures, threshold {thresholds}, on {first['backend']}"])


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
