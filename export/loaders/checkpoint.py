"""Reads a pickled PyTorch model without running anything that the file names.

Even a layer class is unsafe to unpickle: a pickle can call its constructor, and some constructors evaluate strings or
download. So every name in the file first becomes an inert `Record`. A loader then has the records of allowed layers
made into modules, with no constructor, no hooks and no replaced methods.
"""

import pickle
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import nn

from edge.core.errors import InputError
from export.loaders import ANY_OTHER

_SAVE_WHOLE = "load it in the code that trained it, and save the whole model with torch.save(model, FILE)"
RECIPE_VERSION_KEY = "rail_edge_checkpoint"


class Record:
    """Stands in for any class or function, and keeps the attributes that the file gives it."""

    origin = ""
    """The full name of what it stands in for."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            vars(self).update({name: value for name, value in state.items() if name != "origin"})

    def __getattr__(self, name: str) -> Any:
        """As in a module, layers and weights are attributes."""
        for group in ("_modules", "_parameters", "_buffers"):
            if name in vars(self).get(group, ()):
                return vars(self)[group][name]
        raise AttributeError(name)

    @property
    def class_name(self) -> str:
        return self.origin.rpartition(".")[2]


def layers_in(*modules: ModuleType) -> dict[str, type[nn.Module]]:
    """The layer classes that these Python modules define, by their full names."""
    return {
        f"{module.__name__}.{name}": kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, nn.Module) and kind.__module__ == module.__name__
    }


_TORCH_FILES = "activation batchnorm container conv dropout flatten linear normalization padding pooling upsampling"
_TORCH_LAYERS = layers_in(*(getattr(nn.modules, name) for name in _TORCH_FILES.split()))
_LATER_SETTINGS = {"inplace": False, "recompute_scale_factor": None}
"""Layers that an early PyTorch saved lack these."""
_MODULE_INTERNALS = set(vars(nn.Module())) - {"_parameters", "_buffers"}


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    model: Record
    entries: dict[str, Any]
    """What was saved beside the model."""

    @classmethod
    def of(cls, saved: Any, path: Path) -> "Checkpoint":
        entries = saved if isinstance(saved, dict) else {"model": saved}
        # During training `ema` holds the averaged weights, which are the ones that were validated.
        for model in (entries.get("ema"), entries.get("model"), *entries.values()):
            if isinstance(model, Record) and "_modules" in vars(model):
                return cls(path, model.module if model.class_name.endswith("DataParallel") else model, entries)
        raise InputError(f"{path} holds no network, at most its weights (a state dict): {_SAVE_WHOLE}")

    def revive(self, record: Record, allowed: Mapping[str, type[nn.Module]]) -> Any:
        """The module that a record describes. It may use PyTorch's own layers and the allowed ones."""
        kind = allowed.get(record.origin) or _TORCH_LAYERS.get(record.origin)
        if kind is None:
            raise InputError(f"{self.path} uses {record.origin}, which is not among the allowed layers: {ANY_OTHER}")
        module = kind.__new__(kind)
        nn.Module.__init__(module)
        state = {
            name: value
            for name, value in vars(record).items()
            if name not in _MODULE_INTERNALS and not hasattr(nn.Module, name) and not callable(getattr(kind, name, 0))
        }
        module.__setstate__(_LATER_SETTINGS | state)
        for name, child in record._modules.items():
            module._modules[name] = None if child is None else self.revive(child, allowed)
        # A layer that was saved with its batch norm folded in had been switched to this method.
        if "forward" in vars(record) and hasattr(kind, "forward_fuse"):
            module.forward = module.forward_fuse  # type: ignore[assignment]
        return module.float().eval()


def is_from_recipe(saved: Any) -> bool:
    return isinstance(saved, dict) and RECIPE_VERSION_KEY in saved


def unpickle(path: Path) -> Any:
    try:
        names = _names_in(path)
        stand_ins: list[Any] = [(_stand_in(name), name) for name in names]
        with torch.serialization.safe_globals([Record, *stand_ins]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path} cannot be read without running code from it, or was saved in an old or unusual format. "
            f"If you trust it, {_SAVE_WHOLE}"
        ) from error
    except Exception as error:  # A damaged pickle can raise anything.
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is cut short, damaged or not a checkpoint: copy or download it again") from error


def _names_in(path: Path) -> list[str]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise InputError(f"{path} is TorchScript, which is code: give the checkpoint that it was made from")
    return torch.serialization.get_unsafe_globals_in_checkpoint(path)


def _stand_in(name: str) -> Any:
    if name == "dill._dill._load_type":  # How early Ultralytics releases named built-in types.
        return lambda _: Record
    return type("Record", (Record,), {"origin": name})
