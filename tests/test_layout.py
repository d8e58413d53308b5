"""What keeps the source easy to find one's way in. import-linter holds the order of its folders."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for package in ("edge", "calibration", "export"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(str(path.relative_to(ROOT)))
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_there_are_at_most_five_files_at_the_top_of_edge():
    files = [path.name for path in (ROOT / "edge").iterdir() if path.is_file()]
    assert "__init__.py" in files and len(files) <= 5


def test_the_architecture_page_names_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`((?:edge|calibration|export|tests)/[\w./]*)`", page)
    assert len(paths) > 20 and [path for path in paths if not (ROOT / path).exists()] == []
