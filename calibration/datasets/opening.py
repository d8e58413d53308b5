"""Recognises a data set's format, and numbers its labels as the model does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.datasets import coco, voc, yolo
from calibration.datasets.dataset import Dataset, Sample
from calibration.datasets.files import absolute, by_split, evaluation_and_training, files_under, picture_sample
from calibration.datasets.labels import LabelKind
from calibration.datasets.names import model_numbers
from calibration.datasets.video import read_video
from edge.core.errors import InputError
from edge.sources.files import PICTURE_SUFFIXES


def open_dataset(path: Path, classes: Sequence[str] | None) -> Dataset:
    """The labels get the numbers of `classes`, which are the model's. With None they keep the set's own."""
    try:
        dataset = _read(absolute(path))
        if not dataset.labelled or classes is None:
            return dataset
        numbers = model_numbers(dataset.classes, classes, dataset.origin)
        dataset = replace(
            dataset,
            evaluation=[_renumbered(sample, numbers) for sample in dataset.evaluation],
            training=[_renumbered(sample, numbers) for sample in dataset.training],
        )
        _check_labels(dataset)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error
    return dataset


def _read(path: Path) -> Dataset:
    if path.is_dir():
        if description := yolo.find_yaml(path):
            return yolo.read_yaml(description)
        if files := coco.find_json(path):
            return coco.read_coco(files, path)
        return voc.read_voc(path) or yolo.read_folder(path) or _read_unlabelled(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return yolo.read_yaml(path)
    if suffix == ".json":
        return coco.read_coco([path], path)
    if suffix in {".xml", ".txt", ".csv", ".zip", ".tar", ".gz", *PICTURE_SUFFIXES}:
        raise InputError(f"{path} is not a data set: give its unpacked folder, its YAML or COCO JSON file, or a video")
    return read_video(path)


def _renumbered(sample: Sample, numbers: np.ndarray) -> Sample:
    own = sample.labels
    return replace(sample, labels=own and (lambda: own().renumbered(numbers)))


def _check_labels(dataset: Dataset) -> None:
    """A bad label file should stop the work now, not after minutes of calibration."""
    counts = [np.sum(sample.labels().kinds == LabelKind.OBJECT) for sample in dataset.evaluation if sample.labels]
    if not any(counts):
        raise InputError(
            f"{dataset.origin} have no box of the model's classes to judge on: "
            "give only the folder of pictures to do without labels"
        )


def _read_unlabelled(folder: Path) -> Dataset:
    splits = evaluation_and_training(by_split(list(files_under(folder)), folder))
    evaluation, training = ([picture_sample(path) for path in split] for split in splits)
    if not evaluation:
        raise InputError(f"{folder} holds no pictures; if it holds a video, name that file")
    return Dataset(f"unlabelled pictures in {folder}", evaluation, training)
