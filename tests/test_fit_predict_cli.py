"""The fit and predict commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_snp.__main__ import main

HEADER = "@problemName x\n@timeStamps false\n@univariate true\n{}\n@data\n"
SLOPES = np.linspace(-1, 1, 24).round(3)
X = SLOPES[:, None] * np.arange(20) + np.random.default_rng(0).normal(0, 0.01, (24, 20))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_cases(name, labels, tag="@classLabel true Up =down"):
    rows = [(str(label), list(map(str, x))) for label, x in zip(labels, X, strict=True)]
    if name.endswith(".ts"):
        lines = [",".join(x) + f":{label}" * bool(label) for label, x in rows]
        Path(name).write_text(HEADER.format(tag) + "\n".join(lines))
    else:
        Path(name).write_text("\n".join("\t".join([label, *x]) for label, x in rows))


def fit_and_predict(train, test, *options):
    assert main(["fit", train, "--output", "model.pkl", *options]) == 0
    assert main(["predict", "model.pkl", test, "--output", "out.csv"]) == 0
    return pd.read_csv("out.csv")


def recording(seed):
    labels = np.repeat(["calm", "rough", "calm"], 150)
    values = np.random.default_rng(seed).normal(0, np.where(labels == "calm", 1, 6), (2, 450))
    times = pd.date_range("2024-01-01", periods=450, freq="s", tz="Asia/Kolkata", name="time")
    return pd.DataFrame({"flow": values[0], "noise": values[1] + 50, "label": labels}, times)


@pytest.mark.parametrize(("train", "test"), [("a.ts", "b.tsv"), ("a.tsv", "b.ts")])
def test_a_classifier_keeps_its_labels_and_takes_unlabelled_cases(train, test):
    write_cases(train, np.where(SLOPES > 0, "Up", "=down"))
    write_cases(test, [""] * 24, "@classLabel false")
    table = fit_and_predict(train, test)
    assert list(table) == ["case", "label", "novelty", "p_=down", "p_Up"]
    assert table["label"].tolist() == ["'=down"] * 12 + ["Up"] * 12
    np.testing.assert_allclose(table["p_=down"] + table["p_Up"], 1, atol=1e-5)
    assert table["novelty"].between(0, 1).all()


@pytest.mark.parametrize(("name", "options"), [("a.ts", []), ("a.tsv", ["--regress"])])
def test_a_regressor(name, options, capsys):
    write_cases(name, SLOPES, "@targetLabel true")
    np.testing.assert_allclose(
        fit_and_predict(name, name, *options)["prediction"], SLOPES, atol=0.1
    )
    assert "mean absolute error on the 24" in capsys.readouterr().err
    assert main([name, name]) == 1


def test_recordings_are_labelled_in_any_order_of_rows_and_columns():
    pd.concat({"a": recording(0), "b": recording(1)}, names=["pump"]).to_csv("train.csv")
    new = recording(2)
    new[["noise", "flow"]][::-1].to_csv("new.csv")
    table = fit_and_predict("train.csv", "new.csv")
    assert list(table) == ["time", "label", "novelty", "p_calm", "p_rough"]
    assert table["time"].tolist() == list(map(str, new.index))
    assert np.mean(table["label"] == new["label"].to_numpy()) > 0.85


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "slopes.tsv"], "line 2: '-0.913' in 'label' does not look like a class"),
        (["fit", "header.tsv"], "line 1: 'label'"),
        (["fit", "title.tsv"], "line 1: 'Report'"),
        (["fit", "total.tsv"], "line 24: 'Total'"),
        (["fit", "gap.tsv"], "line 24: '' in 'label' is blank"),
        (["fit", "pump.csv", "--label", "state"], "no column 'state'"),
        (["fit", "pump.csv", "--regress"], "--regress"),
        (["predict", "pump.csv", "pump.csv"], "not a model"),
    ],
)
def test_a_failed_run_gives_one_line_and_keeps_the_old_output(capsys, arguments, message):
    write_cases("slopes.tsv", SLOPES)
    write_cases("header.tsv", ["label", *[1] * 23])
    write_cases("total.tsv", [*["a"] * 23, "Total"])
    Path("title.tsv").write_text("Report\na\t1\t2\nb\t2\t1\n")
    write_cases("gap.tsv", [*[1] * 23, ""])
    recording(0).to_csv("pump.csv")
    Path("old").write_text("kept")
    assert main([*arguments, "--output", "old"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("old").read_text() == "kept"
