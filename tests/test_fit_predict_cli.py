"""The fit and predict commands."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from saved_models import foreign_names
from sktime.base import load

from sktime_snp import aeon
from sktime_snp.__main__ import main
from sktime_snp.classification import MultiSNPClassifier, RCSNPClassifier
from sktime_snp.detection import MultiSNPSegmenter
from sktime_snp.forecasting import NSNPForecaster
from sktime_snp.regression import MultiSNPRegressor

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


def predict(model, data, *options):
    assert main(["predict", model, data, "--output", "out.csv", *options]) == 0
    return pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("name", "opener"), [("model.pkl", joblib.load), ("model.zip", load), ("model.v1.2.zip", load)]
)
def test_a_model_from_fit_is_the_estimator_alone(name, opener):
    write_cases("a.ts", np.where(SLOPES > 0, "Up", "=down"))
    recording(0).to_csv("a.csv")
    assert main(["fit", "a.ts", "--output", name]) == 0
    classifier = opener(Path(name))
    assert classifier.predict(X[-1:, None]).tolist() == ["Up"]
    assert main(["fit", "a.csv", "--output", name]) == 0
    segmenter = opener(Path(name))
    expected = segmenter.transform(recording(0)[["noise", "flow"]])["labels"]
    assert predict(name, "a.csv")["label"].tolist() == expected.tolist()
    assert foreign_names(classifier) == foreign_names(segmenter) == set()
    assert {path.name for path in Path().iterdir()} == {"a.ts", "a.csv", name, "out.csv"}


@pytest.mark.parametrize("cls", [MultiSNPClassifier, RCSNPClassifier, aeon.MultiSNPClassifier])
@pytest.mark.parametrize(
    ("in_python", "in_file"), [((0, 1), "01"), ((0.0, 1.0), "01"), ("ab", "AB")]
)
def test_a_classifier_saved_in_python(cls, in_python, in_file, capsys):
    is_up = (SLOPES > 0).astype(int)
    model = cls(random_state=0).fit(X[:, None], np.array(list(in_python))[is_up])
    write_cases("a.ts", [in_file[i] for i in is_up], f"@classLabel true {' '.join(in_file)}")
    if hasattr(model, "save"):
        model.save("model").close()
    else:
        joblib.dump(model, "model.zip", compress=3)
    assert predict("model.zip", "a.ts")["label"].tolist() == model.predict(X[:, None]).tolist()
    assert "24 labelled rows: 1.000" in capsys.readouterr().err


def test_a_regressor_saved_in_python():
    model = MultiSNPRegressor(random_state=0).fit(X[:, None], SLOPES)
    model.save("model").close()
    write_cases("a.tsv", SLOPES)
    table = predict("model.zip", "a.tsv")
    np.testing.assert_allclose(table["prediction"], model.predict(X[:, None]), atol=1e-6)


@pytest.mark.parametrize("has_names", [True, False])
def test_a_segmenter_saved_in_python(has_names, capsys):
    table = recording(0).assign(state=lambda t: (t.pop("label") == "calm").astype(int))
    channels = table[["flow", "noise"]] if has_names else table[["flow", "noise"]].to_numpy()
    model = MultiSNPSegmenter(random_state=0).fit(channels, table["state"])
    model.update(channels[:7]).save("model").close()
    table.to_csv("a.csv")
    labels = predict("model.zip", "a.csv", "--label", "state")["label"]
    assert labels.tolist() == model.transform(channels)["labels"].tolist()
    accuracy = np.mean(labels == table["state"].to_numpy())
    assert f"450 labelled rows: {accuracy:.3f}" in capsys.readouterr().err


def test_a_model_without_novelty():
    from sktime.classification.dummy import DummyClassifier

    DummyClassifier().fit(X[:, None], (SLOPES > 0).astype(int)).save("model").close()
    write_cases("a.tsv", [""] * 24)
    assert list(predict("model.zip", "a.tsv")) == ["case", "label", "p_0", "p_1"]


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
        (["predict", "absent.pkl", "pump.csv"], "no file"),
        (["predict", "unfitted.pkl", "gap.tsv"], "has not been fitted"),
        (["predict", "forecaster.pkl", "pump.csv"], "holds a NSNPForecaster"),
    ],
)
def test_a_failed_run_gives_one_line_and_keeps_the_old_output(capsys, arguments, message):
    write_cases("slopes.tsv", SLOPES)
    write_cases("header.tsv", ["label", *[1] * 23])
    write_cases("total.tsv", [*["a"] * 23, "Total"])
    Path("title.tsv").write_text("Report\na\t1\t2\nb\t2\t1\n")
    write_cases("gap.tsv", [*[1] * 23, ""])
    recording(0).to_csv("pump.csv")
    Path("unfitted.pkl").write_bytes(pickle.dumps(MultiSNPClassifier()))
    Path("forecaster.pkl").write_bytes(pickle.dumps(NSNPForecaster()))
    Path("old").write_text("kept")
    assert main([*arguments, "--output", "old"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert Path("old").read_text() == "kept"
