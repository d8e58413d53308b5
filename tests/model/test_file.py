import json

import onnx
import pytest

from edge.core.errors import InputError
from edge.model.file import METADATA_KEY, ModelFile


def rewritten(source, target, change):
    graph = onnx.load(source)
    fields = json.loads(graph.metadata_props[0].value)
    change(fields)
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(fields)})
    onnx.save(graph, target)
    return target


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields: fields.pop("classes"), "classes"),
        (lambda fields: fields["classes"].append("extra"), "names 3 classes"),
        (lambda fields: fields.update(format_version=2), "upgrade rail-edge"),
        (lambda fields: fields.pop("format_version"), "damaged metadata"),
        (lambda fields: fields.update(known_answers=[]), "no known answers"),
    ],
)
def test_damaged_metadata_stops_start_up(blob_model, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        ModelFile.load(rewritten(blob_model, tmp_path / "model.onnx", change))


def test_unknown_fields_are_ignored(blob_model, tmp_path):
    path = rewritten(blob_model, tmp_path / "model.onnx", lambda fields: fields.update(from_the_future=1))
    assert ModelFile.load(path).classes == ["person", "car"]


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_file_cut_short_is_refused(blob_model, tmp_path, share):
    whole = blob_model.read_bytes()
    (tmp_path / "cut.onnx").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match="cut short"):
        ModelFile.load(tmp_path / "cut.onnx")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx: No such file"):
        ModelFile.load(tmp_path / "absent.onnx")
