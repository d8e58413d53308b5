"""Gets the demo a model file, by exporting a checkpoint once."""

import hashlib
import logging
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from edge.core.errors import EdgeError, InputError
from edge.model.file import FORMAT_VERSION

log = logging.getLogger(__name__)

SIZE = "384x640"


def model_file_for(model: str) -> Path:
    """`model` is a model file, a checkpoint, or a name on the Hugging Face hub."""
    path = Path(model)
    if path.suffix == ".onnx":
        return path
    # A checkpoint that is trained further keeps its name, so its files' dates are part of the key.
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    key = [FORMAT_VERSION, SIZE, model, *((file.resolve(), file.stat().st_mtime_ns) for file in files if file.exists())]
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    exported = Path.home() / ".cache" / "rail-edge" / f"{path.stem}-{digest}.float.onnx"
    if not exported.exists():
        _export(model, exported)
    return exported


def _export(model: str, path: Path) -> None:
    if not find_spec("torch"):
        raise EdgeError(f"exporting {model} needs rail-edge[export]; or give --model a model file")
    log.info("Exporting %s, once, to %s", model, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "export.cli", "--size", SIZE, "-o", str(path), "--", model]
    if status := subprocess.run(command, stdout=sys.stderr).returncode:
        raise (InputError if status == InputError.exit_status else EdgeError)(f"{model} could not be exported")
