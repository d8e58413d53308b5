"""Accuracy of the float export

mAP50-95 on 400 pictures of COCO val2017 that show people (boxes by the COCO Consortium, CC BY 4.0; no crowd boxes),
in OpenVINO, beside each model's own framework at the same size. YOLOX's is its ONNX file in onnxruntime. Darknet was
not run; OpenCV's reader of its files gives the same scores to 0.001. For DETR, transformers keeps only the best class
of each query, where the export keeps them all; at a threshold over 0.5 that makes no difference.
Scores are computed once and kept.
"""

import numpy as np

from benchmarks import frameworks
from benchmarks.inputs import MODELS, cached, data, model
from benchmarks.rows import Row, at_most
from calibration.datasets import open_dataset
from calibration.metrics import Scores, Truth, match
from edge.core.picture import BgrPicture
from edge.model.detections import Detections
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile

TIMED = False

FAMILIES = {
    "yolo11n": ("YOLO11n", frameworks.ultralytics),
    "yolov8n": ("YOLOv8n", frameworks.ultralytics),
    "yolo26n": ("YOLO26n", frameworks.ultralytics),
    "yolov5n": ("YOLOv5n", frameworks.yolov5),
    "yolox": ("YOLOX-Nano", frameworks.yolox),
    "fastest": ("Yolo-Fastest", None),
    "detr": ("DETR ResNet-50", frameworks.transformers),
}


def kept_score(name, compute):
    return float(cached(f"scores/{name}", lambda path: path.write_text(str(compute()))).read_text())


def map_of(detect, classes):
    pictures = []
    for sample in open_dataset(data("coco"), classes).evaluation:
        picture = sample.read()
        truth = Truth.from_labels(sample.labels().in_pixels(picture.width, picture.height))
        pictures.append(match(Detections.from_rows(detect(picture.to_bgr())), truth))
    return Scores(pictures, classes, 0).map


def best_of_each_box(rows):
    """The rows come best first."""
    return rows[np.unique(rows[:, :4], axis=0, return_index=True)[1]]


def map_with_one_class_a_box(exported):
    with BoxDetector(exported.in_float(), "openvino", frameworks.LOWEST_SCORE) as detector:
        return map_of(lambda pixels: best_of_each_box(detector.detect(BgrPicture(pixels)).to_rows()), exported.classes)


def rows_of(name, title, framework):
    exported = ModelFile.load(model(name))
    size, ours = (exported.height, exported.width), exported.metadata.accuracy.float_map
    title = f"{title} at {size[0]}x{size[1]}"
    if not framework:
        yield Row(f"{title}: {ours:.2f}", "no framework")
        return
    own = kept_score(f"{name}.own", lambda: map_of(framework(str(MODELS[name][0]), size), exported.classes))
    scores = {title: ours}
    if name == "detr":
        scores["DETR, best class of each query"] = kept_score("detr.best", lambda: map_with_one_class_a_box(exported))
    for what, score in scores.items():
        yield Row(f"{what}: {score:.2f} against {own:.2f}", round(abs(score - own), 2), "apart", at_most(0.2))


def run():
    for name, family in FAMILIES.items():
        yield from rows_of(name, *family)
