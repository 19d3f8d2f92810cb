import os
import re
import subprocess
import sys

import pytest
from collection_helpers import run_python

from sktime_snp.__main__ import main
from sktime_snp._cli.arguments import BUNDLED_SETS
from sktime_snp._cli.compare import _paths

HEADER = "@problemName Toy\n@timeStamps false\n@univariate true\n@classLabel true up down\n@data\n"
ROWS = "1,2,3,4,5:up\n5,4,?,2,1:down\n2,3,4,6:up\n6,5,3,2,1,0:down\n" * 3


def accuracies(text):
    return {name: float(a) for name, a in re.findall(r"^(\S+) +(\d\.\d+) +[\d.]+$", text, re.M)}


def test_no_arguments_classify_a_bundled_set_with_multisnp_first():
    scores = accuracies(run_python("-m", "sktime_snp"))
    assert list(scores) == ["MultiSNP", "RC-RMS-SNP", "RC-SNP"]
    assert scores["MultiSNP"] >= 0.98
    assert min(scores.values()) > 0.75


def test_parsing_the_arguments_imports_nothing_slow():
    script = "import sys, sktime_snp.__main__; print({'numpy', 'sktime'} & set(sys.modules))"
    assert run_python("-c", script).strip() == "set()"


def test_every_listed_name_is_bundled():
    assert all(path.is_file() for name in BUNDLED_SETS for path in _paths(name, None))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_own_files_with_gaps_and_unequal_lengths(tmp_path, capsys, encoding, newline):
    path = tmp_path / "toy.ts"
    path.write_text(HEADER + ROWS, encoding, newline=newline)
    assert main([str(path), str(path)]) == 0
    assert list(accuracies(capsys.readouterr().out).values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no file"),
        ("", "empty"),
        ("a,b\n1,2\n", "no @data"),
        (HEADER + "1,x,3:up\n", "'x'"),
        (HEADER + ROWS + "1,X,3:up\n", "line 18"),
        (HEADER + "# a remark\n" + ROWS, "line 6"),
        (HEADER + ROWS + "1,inf,3:up\n", "Case 12"),
        (HEADER.replace("true up down", "false") + "1,2,3\n", "no class labels"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, capsys, content, cause):
    path = tmp_path / "bad.ts"
    if content is not None:
        path.write_text(content)
    assert main([str(path), str(path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_bad_name_gets_one_line_with_the_choices(capsys):
    assert main(["GunPiont"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "'GunPiont'" in line
    assert "GunPoint" in line


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe in another way")
def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "sktime_snp", "UnitTest"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
