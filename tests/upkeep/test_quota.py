import os
import shutil
from types import SimpleNamespace

import pytest

from edge.system.quota import RESERVE_BYTES, QuotaFolder


def test_the_oldest_go_first_across_restarts_whatever_their_dates(tmp_path):
    paths = [QuotaFolder(tmp_path / "folder", 25).put(name, b"x" * 10) for name in ("z.jpg", "y.jpg")]
    os.utime(paths[1], (0, 0))
    (note := tmp_path / "folder/20270102-incident.mkv").write_text("the technician's own, and longer than the quota")
    (tmp_path / "folder/.cut.part").write_text("left by a power cut")
    folder = QuotaFolder(tmp_path / "folder", 25)
    paths.append(folder.put("x.jpg", b"new"))
    paths.append(folder.put("x.jpg", b"newer"))
    assert set(note.parent.iterdir()) == {*paths[1:], note}
    assert [path.read_bytes() for path in paths[2:]] == [b"new", b"newer"]


def test_a_file_that_can_never_fit_costs_no_other_its_place(tmp_path):
    folder = QuotaFolder(tmp_path, 10)
    kept = folder.put("a", b"small")
    with pytest.raises(OSError, match="quota"):
        folder.put("b", b"x" * 11)
    assert list(tmp_path.iterdir()) == [kept]


def test_files_that_were_deleted_by_hand_do_no_harm(tmp_path):
    folder = QuotaFolder(tmp_path / "folder", 10)
    folder.put("a", b"x" * 8).unlink()
    (tmp_path / "folder").rmdir()
    assert folder.put("b", b"x" * 8).exists()


def test_a_file_that_is_filled_again_counts_once(tmp_path):
    folder = QuotaFolder(tmp_path, 10)
    first, second = folder.put("a", b"xxx"), folder.put("b", b"xxx")
    folder.fill(second, b"x" * 7)
    assert first.exists()
    folder.fill(first, b"x" * 4)
    assert list(tmp_path.iterdir()) == [first]


def test_on_a_nearly_full_disk_the_folder_does_not_grow(tmp_path, monkeypatch):
    folder = QuotaFolder(tmp_path, 100)
    paths = [folder.put("a", b"x" * 10) for _ in range(3)]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=RESERVE_BYTES - 1))
    paths.append(folder.put("a", b"x" * 10))
    with pytest.raises(OSError, match="nearly full"):
        folder.put("a", b"x" * 31)
    assert sorted(tmp_path.iterdir()) == paths[1:]
