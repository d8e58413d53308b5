"""A checkpoint cannot run code, and one that holds no detector says what to do."""

import contextlib
import os
from pathlib import Path

import pytest

pytest.importorskip("torch")

import torch

from edge.core.errors import InputError
from export.loaders import load_network
from export.loaders.checkpoint import Checkpoint, unpickle


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


class HomeMade(torch.nn.Module):
    pass


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "touch",
    [
        lambda mark: Call(Path.touch, mark),
        lambda mark: Call(os.mkdir, str(mark)),
        lambda mark: Call(exec, f"open({str(mark)!r}, 'w').close()"),
    ],
)
def test_a_call_in_the_file_is_never_made(touch, zipped, tmp_path):
    mark, path = tmp_path / "mark", tmp_path / "model.pt"
    torch.save({"model": touch(mark)}, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError):
        load_network(str(path), None)
    assert not mark.exists()


def test_not_even_an_allowed_layer_is_constructed(tmp_path, monkeypatch):
    torch.save({"model": Call(torch.nn.Linear, 1, 1)}, tmp_path / "model.pt")
    calls = []
    monkeypatch.setattr(torch.nn.Linear, "__init__", lambda *arguments: calls.append(arguments))
    with contextlib.suppress(InputError):
        load_network(str(tmp_path / "model.pt"), None)
    assert not calls


def test_hooks_and_replaced_methods_are_dropped(tmp_path):
    layer = torch.nn.ReLU()
    layer.register_forward_hook(print)
    layer.forward = layer.eval = layer._call_impl = print
    torch.save(torch.nn.Sequential(layer), tmp_path / "model.pt")
    checkpoint = Checkpoint.of(unpickle(tmp_path / "model.pt"), tmp_path)
    assert checkpoint.revive(checkpoint.model, {})(torch.tensor([-1.0, 2.0])).tolist() == [0, 2]


def test_a_layer_that_is_not_allowed_is_named(tmp_path):
    torch.save(torch.nn.Sequential(HomeMade()), tmp_path / "model.pt")
    checkpoint = Checkpoint.of(unpickle(tmp_path / "model.pt"), tmp_path)
    with pytest.raises(InputError, match="HomeMade, which is not among the allowed layers"):
        checkpoint.revive(checkpoint.model, {})


def save_cut_short(path):
    torch.save(torch.nn.Linear(99, 99), path)
    path.write_bytes(path.read_bytes()[:9999])


def save_classifier(path):
    torch.save(pytest.importorskip("torchvision").models.squeezenet1_1(), path)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: torch.save(torch.nn.Linear(1, 1).state_dict(), path), "state dict.*torch.save"),
        (lambda path: torch.save({"model": torch.nn.Linear(1, 1).state_dict(), "epoch": 3}, path), "state dict"),
        (lambda path: torch.jit.trace(torch.nn.ReLU(), torch.zeros(1)).save(path), "TorchScript.*checkpoint"),
        (lambda path: torch.save(HomeMade(), path), "HomeMade.*export it to ONNX"),
        (save_classifier, "a classifier"),
        (save_cut_short, "cut short.*again"),
    ],
)
def test_a_file_without_a_detector_says_what_to_do(save, message, tmp_path):
    save(tmp_path / "model.pt")
    with pytest.raises(InputError, match=message):
        load_network(str(tmp_path / "model.pt"), None)
