"""YOLO labels, one text file for each picture: described by a YAML file, or found in a folder."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from calibration.datasets.dataset import Dataset
from calibration.datasets.files import (
    absolute,
    by_split,
    evaluation_and_training,
    files_in,
    files_under,
    picture_sample,
    read_lines,
)
from calibration.datasets.labels import LabelKind, Labels
from calibration.datasets.names import names_from, read_class_names
from edge.core.errors import InputError
from edge.system.files import read_text

log = logging.getLogger(__name__)

_SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_OVERHANG = 0.5
"""Tools let boxes run past the picture's edge. Far more than that means that the numbers are pixels."""


def find_yaml(folder: Path) -> Path | None:
    paths = files_in(folder, {".yaml", ".yml"})
    described = [path for path in paths if path.stem.lower() == "data"] or [
        path for path in paths if _describes_data(path)
    ]
    if len(described) > 1:
        raise InputError(f"{folder} has several data sets ({', '.join(path.name for path in described)}): name one")
    return next(iter(described), None)


def read_yaml(path: Path) -> Dataset:
    fields = _fields(path)
    named = {_SPLIT_KEYS[key]: entries for key, entries in fields.items() if key in _SPLIT_KEYS and entries}
    if not named:
        raise InputError(f"{path} does not describe a data set: it has no `train` or `val`")
    if "kpt_shape" in fields:  # Its points would pass for a polygon's.
        raise InputError(f"{path} describes poses: give a data set of boxes, or only its folder of pictures")
    if "val" in named:
        named.pop("test", None)
    splits = {split: _pictures_of(entries, path, fields.get("path") or "") for split, entries in named.items()}
    if not any(splits.values()):
        raise InputError(f"{path}: found no pictures at {' or '.join(map(str, named.values()))}: correct its `path`")
    for split in (split for split, pictures in splits.items() if not pictures):
        log.warning("%s: found no `%s` pictures at %s, so the others are used alone", path, split, named[split])
    return _dataset(path, splits, _names(fields, path))


def read_folder(folder: Path) -> Dataset | None:
    """None if no picture in the folder has labels in it."""
    pictures = list(files_under(folder))
    if not any(_label_file(picture).is_relative_to(folder) and _label_file(picture).exists() for picture in pictures):
        return None
    return _dataset(folder, by_split(pictures, folder), _names_near(folder))


def read_labels(path: Path) -> Labels:
    """A picture with no label file shows only background."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines() if path.exists() else [], 1):
        try:
            if line.strip():
                rows.append(_row([float(word) for word in line.split()]))
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: expected a class number, then `x y width height` or a polygon's points, "
                f"as shares of the picture from 0 to 1 with spaces between them, not {line.strip()[:60]!r}"
            ) from error
    return Labels.from_rows(rows, str(path), (1, 1))


def _row(numbers: list[float]) -> list[float]:
    label, *values = numbers
    if not (label.is_integer() and 0 <= label < 1e6 and all(-_OVERHANG <= value <= 1 + _OVERHANG for value in values)):
        raise ValueError
    if len(values) >= 6 and len(values) % 2 == 0:
        xs, ys = values[::2], values[1::2]
        return [min(xs), min(ys), max(xs), max(ys), label, LabelKind.OBJECT]
    x, y, width, height = values
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2, label, LabelKind.OBJECT]


def _dataset(path: Path, splits: Mapping[str, Sequence[Path]], names: list[str] | None) -> Dataset:
    evaluation, training = evaluation_and_training(splits)
    labelled = any(_label_file(picture).exists() for picture in evaluation)
    if not labelled:
        log.warning("%s: found no label files such as %s", path, _label_file(evaluation[0]))
    return Dataset(
        f"{'YOLO labels' if labelled else 'unlabelled pictures'} in {path}",
        [picture_sample(picture, partial(_labels_of, picture) if labelled else None) for picture in evaluation],
        [picture_sample(picture, partial(_labels_of, picture) if labelled else None) for picture in training],
        names,
    )


def _labels_of(picture: Path) -> Labels:
    return read_labels(_label_file(picture))


def _label_file(picture: Path) -> Path:
    """Under `labels` in place of the last `images`, or else beside the picture."""
    beside = picture.with_suffix(".txt")
    for folder in picture.parents:
        if folder.name.lower() in ("images", "jpegimages"):
            for name in ("labels", "Labels"):
                if (mirrored := folder.with_name(name) / beside.relative_to(folder)).parent.is_dir():
                    return mirrored
            break
    return beside


def _fields(path: Path) -> dict[str, Any]:
    try:
        # Every value stays text, so that classes called `no`, `on` or `010` keep their names.
        fields = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(fields, dict):
        return {}
    return {key.lower(): value for key, value in fields.items() if value not in ("", "null", "~")}


def _describes_data(path: Path) -> bool:
    fields = _fields(path)
    return bool(fields.keys() & _SPLIT_KEYS and fields.keys() & {"names", "nc"})


def _names(fields: Mapping[str, Any], path: Path) -> list[str] | None:
    if "names" not in fields:
        return None
    names = names_from(fields["names"], path)
    if fields.get("nc", str(len(names))) != str(len(names)):
        raise InputError(f"{path}: `nc` is {fields['nc']} but there are {len(names)} names")
    return names


def _names_near(folder: Path) -> list[str] | None:
    for path in files_under(folder, {".txt", ".names", ".labels"}):
        if path.suffix.lower() != ".txt" or path.stem.lower() == "classes":
            return read_class_names(path)
    # One split of a Roboflow export has its names in the folder above.
    above = folder.parent / "data.yaml"
    return _names(_fields(above), above) if above.is_file() else None


def _pictures_of(entries: Any, description: Path, root: Any) -> list[Path]:
    entries = entries if isinstance(entries, list) else [entries]
    if not all(isinstance(entry, str) for entry in (*entries, root)):
        raise InputError(f"{description}: `path`, `train` and `val` must be paths")
    here, root = description.parent, _portable(root)
    # Ultralytics keeps sets in a `datasets` folder, and a set that was moved still names its old place.
    homes = (here, here.parent, here / "datasets", here.parent / "datasets", *([Path.cwd()] if root.parts else []))
    bases = [*(home / root for home in homes), here]
    pictures: list[Path] = []
    for entry in entries:
        found = _locate(entry, bases)
        if found and found.is_dir():
            pictures += files_under(found)
        elif found:
            pictures += [_listed_picture(line, found, bases) for line in read_lines(found)]
    return list(dict.fromkeys(pictures))


def _listed_picture(line: str, listing: Path, bases: Sequence[Path]) -> Path:
    if not (picture := _locate(line, [listing.parent, *bases])):
        raise InputError(f"{listing} lists {line}, which does not exist")
    return picture


def _locate(entry: str, bases: Sequence[Path]) -> Path | None:
    path = _portable(entry)
    # Roboflow writes `../train/images` for a folder that lies beside the YAML file.
    forms = [Path(*path.parts[1:]), path] if path.parts[:1] == ("..",) and path.name == "images" else [path]
    places = [absolute(base / form) for form in forms for base in bases]
    # An absolute path from another machine: its last folders may still be here.
    tails = [bases[-1].joinpath(*path.parts[start:]) for start in range(1, len(path.parts) - 1)]
    return next((absolute(place) for place in places + tails if place.exists()), None)


def _portable(text: str) -> Path:
    path = Path(text.replace("\\", "/"))
    return path.expanduser() if path.parts[:1] == ("~",) else path
