import subprocess
import sys

import pytest

from edge.core.errors import InputError
from export.loaders import load_network


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"ftrt\0\0\0\0", "TensorRT engine"),
        (b'\x20\1\0\0{"description": "Ultralytics"}ftrt', "TensorRT engine"),
        (b'\x08\1\0\0\0\0\0\0{"weight":', "only weights"),
        (b"\x08\x07\x12\x07pyt", "cut short"),
        (b"<!DOCTYPE html>", "not a model that edge-export knows"),
    ],
)
def test_a_file_is_judged_by_its_content(content, message, tmp_path):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_network(str(tmp_path / "model.pt"), None)


@pytest.mark.parametrize("source", ["best.pt", "weights/best.pt", "./runs/detr", "/no/such", "a/b/c", "runs/detr"])
def test_a_mistyped_path_is_not_taken_for_a_hub_name(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match=r"no such file or folder$"):
        load_network(source, None)


def test_our_own_model_file_is_sent_to_the_unit(blob_model):
    with pytest.raises(InputError, match="already made by edge-export"):
        load_network(str(blob_model), None)


def test_a_missing_library_names_its_extra(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK")
    code = "import sys; sys.modules['torch'] = None; import export.loaders as l; l.load_network(sys.argv[1])"
    child = subprocess.run([sys.executable, "-c", code, tmp_path / "best.pt"], capture_output=True, text=True)
    assert "needs torch: pip install 'rail-edge[export]'" in child.stderr
