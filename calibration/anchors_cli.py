"""The command `edge-anchors`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from calibration import AnchorMethod
from calibration.size import parse_size
from edge.core.errors import InputError
from edge.system.files import write_atomically
from edge.system.terminal import new_app, run_app

log = logging.getLogger("calibration.anchors")

app = new_app("Cluster a data set's boxes into anchors.")


@app.command(no_args_is_help=True)
def anchors(
    data: Annotated[Path, Option(help="A YOLO, COCO or Pascal VOC data set: its folder, YAML or JSON file.")],
    method: Annotated[
        AnchorMethod, Option(help="Where k-means starts: farthest points, k-means++ or random.")
    ] = "kmeans++",
    count: Annotated[
        int | None, Option("-k", "--count", min=1, max=64, help="How many.", show_default="by the elbow")
    ] = None,
    size: Annotated[str, Option(metavar="HxW", help="The network's input, to which pictures are fitted.")] = "416x416",
    plot: Annotated[Path, Option(help="A PNG file for the elbow and the boxes.")] = Path("anchors.png"),
    as_json: Annotated[bool, Option("--json", help="Print JSON, with the elbow's curve too.")] = False,
) -> None:
    """Print anchors for the training pictures' boxes, with their mean IoU."""
    try:
        from calibration.anchors_plot import plot_anchors
        from calibration.datasets.headers import picture_size
    except ModuleNotFoundError as error:
        raise InputError(f"edge-anchors needs {error.name}: pip install 'rail-edge[export]'") from error
    from calibration.anchors import cluster, elbow, sweep
    from calibration.datasets.examples import box_sizes, open_labelled, scaled_labels
    from edge.sources.files import read_pixel_aspect
    from edge.system.terminal import with_progress

    height, width = parse_size(size)
    if plot.suffix.lower() != ".png" or not plot.parent.is_dir():
        raise InputError(f"cannot write {plot}: give --plot a name that ends in .png, in a folder that exists")
    dataset = open_labelled(data)
    samples = with_progress(dataset.training or dataset.evaluation, "Reading labels")
    sizes = box_sizes(
        scaled_labels(each, picture_size(each.name), (height, width), read_pixel_aspect(Path(each.name)))
        for each in samples
    )
    if count and count > len(sizes):
        raise InputError(f"{dataset.origin} have {len(sizes)} boxes, which is too few for {count} anchors")
    swept = sweep(sizes, method)
    chosen = cluster(sizes, count or elbow(swept), method)
    if as_json:
        found = {"anchors": chosen.anchors.round(1).tolist(), "mean_iou": round(chosen.mean_iou, 4)}
        curve = {"elbow": elbow(swept), "mean_iou_by_count": [round(each.mean_iou, 4) for each in swept]}
        print(json.dumps({"method": method, "size": [height, width], "boxes": len(sizes), **found, **curve}))
    else:
        print(f"{len(chosen.anchors)} anchors for {len(sizes)} boxes at {height}x{width}, by {method}")
        print("  width  height  scale  height/width")
        for across, down in chosen.anchors:
            print(f"{across:7.1f} {down:7.1f} {(across * down) ** 0.5:6.1f} {down / across:13.2f}")
        print(f"Mean IoU: {chosen.mean_iou:.3f}. The elbow is at {elbow(swept)}.")
    write_atomically(plot, plot_anchors(sizes, swept, chosen))
    log.info("Plot: %s", plot)


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
