"""A folder of pictures with no labels."""

from pathlib import Path

from calibration.datasets.dataset import Dataset
from calibration.datasets.files import by_split, evaluation_and_training, files_under, picture_sample
from edge.core.errors import InputError


def read_pictures(folder: Path) -> Dataset:
    splits = evaluation_and_training(by_split(list(files_under(folder)), folder))
    evaluation, training = ([picture_sample(path) for path in split] for split in splits)
    if not evaluation:
        raise InputError(f"{folder} holds no pictures; if it holds a video, name that file")
    return Dataset(f"unlabelled pictures in {folder}", evaluation, training)
