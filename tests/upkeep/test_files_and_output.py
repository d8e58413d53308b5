import io
import os
import sys

import pytest

from edge.cli.output import print_records
from edge.system.files import write_atomically
from edge.system.terminal import run_app


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    for path, kind in ((tmp_path / "absent/out.onnx", FileNotFoundError), (tmp_path / "taken", IsADirectoryError)):
        with pytest.raises(kind) as failure:
            write_atomically(path, b"content")
        assert failure.value.filename == str(path)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken"]


def test_a_name_in_another_encoding_is_printed_on_a_terminal(monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "utf-8")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    run_app(lambda: print_records([{"source": os.fsdecode("列车.jpg".encode("gbk")), "frame": 0, "detections": []}]))
    assert terminal.buffer.getvalue().endswith(b".jpg frame 0: nothing\n")
