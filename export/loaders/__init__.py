"""Recognises a user's model by its content, and hands it to its family's loader."""

import re
from importlib import import_module
from pathlib import Path

from edge.core.errors import InputError
from export.network import Network, Size

ANY_OTHER = "export it to ONNX with YOLO or YOLOX outputs, and give that file"

_CHECKPOINT_LOADERS = {
    "ultralytics.": "ultralytics",
    "models.yolo.": "yolov5",
    "torchvision.models.detection.faster_rcnn.": "faster_rcnn",
}
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_DARKNET_CFG = re.compile(rb"^(\xef\xbb\xbf)?[ \t]*\[net(work)?\]", re.MULTILINE | re.IGNORECASE)
DARKNET_WEIGHTS = re.compile(rb"\0{4}[\0-\2]\0{3}.\0{3}", re.DOTALL)
_FILE_SUFFIXES = {".pt", ".pth", ".ckpt", ".onnx", ".cfg", ".weights", ".safetensors", ".bin", ".json", ".engine"}


def load_network(source: str, size: Size | None = None, names: list[str] | None = None) -> Network:
    """`source` is a file, a folder or a name on the Hugging Face hub. The size defaults to the model's own.

    The user's class names can tell how an ONNX file's columns are laid out.
    """
    try:
        return _load(source, size, names)
    except ModuleNotFoundError as error:
        extra = "ultralytics" if str(error.name).startswith("ultralytics") else "export"
        raise InputError(f"reading {source} needs {error.name}: pip install 'rail-edge[{extra}]'") from error
    except OSError as error:
        raise InputError(f"cannot read {error.filename or source}: {error.strerror or error}") from error


def _load(source: str, size: Size | None, names: list[str] | None) -> Network:
    path = Path(source).expanduser()
    if path.is_dir():
        return _load_hugging_face(str(path), size)
    if path.exists():
        return _load_file(path, size, names)
    if HUB_NAME.fullmatch(source) and path.suffix.lower() not in _FILE_SUFFIXES and not path.parent.exists():
        return _load_hugging_face(source, size)
    raise InputError(f"{source}: no such file or folder")


def _load_file(path: Path, size: Size | None, names: list[str] | None) -> Network:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    if not start:
        raise InputError(f"{path} is empty: copy or download it again")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a Git LFS pointer: fetch the model itself with `git lfs pull`")
    if start[1:4] == b"trt" or start[4:19] == b'{"description":':
        raise InputError(f"{path} is a TensorRT engine, which cannot be converted: give the model it was built from")
    if start[4:10] == b'\0\0\0\0{"' or path.name in ("config.json", "pytorch_model.bin"):
        if not path.with_name("config.json").exists():
            raise InputError(f"{path} holds only weights: give the folder that save_pretrained() wrote")
        return _load_hugging_face(str(path.parent), size)
    if start.startswith((b"PK", b"\x80")):
        return _load_checkpoint(path, size)
    if start.startswith(b"\x08"):
        from export.loaders import plain_onnx

        return plain_onnx.load(path, size, names)
    if (is_cfg := bool(_DARKNET_CFG.search(start))) or DARKNET_WEIGHTS.match(start):
        from export.loaders import darknet

        return darknet.load(path, is_cfg, size)
    raise InputError(
        f"{path} is not a model that edge-export knows: give a PyTorch checkpoint, a Darknet .cfg or .weights, "
        "an ONNX file, or a Hugging Face name or folder"
    )


def _load_hugging_face(source: str, size: Size | None) -> Network:
    from export.loaders import hugging_face

    return hugging_face.load(source, size)


def _load_checkpoint(path: Path, size: Size | None) -> Network:
    from export.loaders.checkpoint import Checkpoint, is_from_recipe, unpickle

    saved = unpickle(path)
    if is_from_recipe(saved):
        from export.loaders import recipe

        return recipe.load(saved, path, size)
    checkpoint = Checkpoint.of(saved, path)
    kind = checkpoint.model.origin
    family = next((loader for start, loader in _CHECKPOINT_LOADERS.items() if kind.startswith(start)), None)
    if family is None:
        classifies = kind.startswith(("torchvision.models.", "timm.models.")) and ".detection." not in kind
        what = "a classifier, which finds no boxes" if classifies else "not a detector that edge-export knows"
        raise InputError(f"{path} holds a {kind}: that is {what}. For another kind of detector, {ANY_OTHER}")
    loader = import_module(f"{__name__}.{family}")
    try:
        return loader.load(checkpoint, size)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"the layers of {path} do not work like the published ones ({error}). If its code was changed, {ANY_OTHER}"
        ) from error
