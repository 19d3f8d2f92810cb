"""Imports point one way, and the models know neither toolkit."""

import ast
from pathlib import Path

import sktime_snp

PACKAGE = Path(sktime_snp.__file__).parent
HEIGHTS = {"_utils": -1, "_core": 0, "nodes": 1, "snn": 1, "_models": 2, "_adapters": 3}
HEIGHTS |= {"_cli": 5, "plotting": 5, "__main__.py": 6}
ESTIMATORS = 4


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield path.relative_to(PACKAGE), (prefix + alias.name).split(".")


def test_imports_point_downwards():
    wrong = []
    for path, target in imports():
        height = HEIGHTS.get(path.parts[0], ESTIMATORS)
        if target[0] == "sktime_snp" and HEIGHTS.get(target[1], ESTIMATORS) > height:
            wrong.append((path, target))
        if target[0] in ("sktime", "aeon") and height < HEIGHTS["_adapters"]:
            wrong.append((path, target))
    assert wrong == []
