"""No two files or types share a name."""

import ast
from collections import Counter
from pathlib import Path

import glassnet

SOURCES = [*Path(glassnet.__file__).parent.rglob("*.py")]


def test_no_two_files_share_a_name():
    names = Counter(path.name for path in SOURCES if not path.name.startswith("__"))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_two_classes_share_a_name():
    tops = [node for path in SOURCES for node in ast.parse(path.read_bytes()).body]
    names = Counter(node.name for node in tops if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
