"""What keeps the source easy to find one's way in. import-linter holds the order of its folders."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_there_are_at_most_five_files_at_the_top_of_edge():
    files = [path.name for path in (ROOT / "edge").iterdir() if path.is_file()]
    assert "__init__.py" in files and len(files) <= 5


def test_the_architecture_page_names_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`((?:edge|calibration|export|tests)/[\w./]*)`", page)
    assert len(paths) > 20 and [path for path in paths if not (ROOT / path).exists()] == []
