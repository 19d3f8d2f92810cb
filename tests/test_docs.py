"""Every example in the README, the manual and the docstrings runs."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from sktime_snp.__main__ import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOY_TS = "@problemName x\n@timeStamps false\n@univariate true\n@classLabel true a b\n@data\n"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = [line for block in blocks(page, "(?:sh|bash|console)") for line in block.splitlines()]
    calls = [re.match(r"(python -m sktime_snp|sktime-snp)(.*)", line) for line in lines]
    return [shlex.split(call[2], comments=True) for call in calls if call]


def write_named_file(name):
    if name.endswith(".ts"):
        Path(name).write_text(TOY_TS + "1,2,3:a\n3,2,1:b\n" * 2)
    elif name == "recording.csv":
        rows = [
            f"{t // 100 % 2 * 5 + t % 3},{('normal', 'leak')[t // 100 % 2]}\n" for t in range(600)
        ]
        Path(name).write_text("flow,label\n" + "".join(rows))
    elif name.endswith(".csv"):
        rows = [f"{2020 + t // 12}-{t % 12 + 1:02}-01,{100 + t + t % 12}\n" for t in range(60)]
        Path(name).write_text("date,sales\n" + "".join(rows))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"\w+\.(?:csv|ts)\b", page.read_text("utf-8")):
        write_named_file(name)
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    plt.close("all")
    assert len(namespace) > 1
    assert [arguments for arguments in commands(page) if main(arguments) != 0] == []


@pytest.mark.parametrize("name", ["nodes", "aeon", "snn", "images"])
def test_docstring_examples(name):
    """sktime's conformance suite runs those of the sktime estimators."""
    package, runner = importlib.import_module(f"sktime_snp.{name}"), doctest.DocTestRunner()
    for member in package.__all__:
        for example in doctest.DocTestFinder().find(getattr(package, member), member):
            runner.run(example)
    assert runner.tries > 0
    assert runner.failures == 0


def test_ci_runs_the_readmes_test_command():
    (command,) = [
        line for b in blocks(PAGES[0], "sh") for line in b.splitlines() if "pytest" in line
    ]
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()
