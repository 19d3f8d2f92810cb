"""Imports point one way, and the models know neither toolkit."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest
from collection_helpers import each, fit, make, waves

import sktime_snp
from sktime_snp import aeon, forecasting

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


def test_no_folder_has_more_than_14_modules():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py"))
    assert max(sizes.values()) <= 14


@each()
def test_an_estimator_is_made_of_few_classes_and_documents_what_it_fits(cls):
    assert sum(base.__module__.startswith("sktime_snp.") for base in cls.__mro__) <= 8
    sections = dict(re.findall(r"\n(.+)\n-{3,}\n((?:.+\n)+)", cls.__doc__))
    assert list(sections) == ["Parameters", "Attributes", "See Also", "References", "Examples"]
    names = {key: re.findall(r"^(\w+) :", text, re.MULTILINE) for key, text in sections.items()}
    model = fit(make(cls), *waves())
    assert set(names["Parameters"]) == set(model.get_params(deep=False))
    assert [name for name in names["Attributes"] if not hasattr(model, name)] == []


@pytest.mark.parametrize("toolkit", [forecasting, aeon], ids=["sktime", "aeon"])
@pytest.mark.parametrize("name", forecasting.__all__)
def test_a_forecaster_is_made_of_few_classes_and_is_documented(toolkit, name):
    cls = getattr(toolkit, name)
    assert sum(base.__module__.startswith("sktime_snp.") for base in cls.__mro__) <= 8
    sections = re.findall(r"\n(.+)\n-{3,}\n", cls.__doc__)
    assert sections == ["Parameters", "Attributes", "See Also", "References", "Examples"]
