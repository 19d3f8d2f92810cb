"""The reader's guesses about times, ids and labels, and the ordinary data that they must spare."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_snp.__main__ import main
from sktime_snp._cli.arguments import parse
from sktime_snp._cli.readers.cases import labelled, read_cases
from sktime_snp._cli.readers.rows import read_rows, without_missing
from sktime_snp._cli.readers.series import load

N = np.arange(40)
DAYS = pd.date_range("2024-01-01", periods=40)
NOISE = np.random.default_rng(0).normal(20, 1, 40).round(3)
LABELS = np.where(N // 10 % 2, "leak", "normal")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def task(columns, *options):
    pd.DataFrame(columns).to_csv("a.csv", index=False)
    return load(parse(["forecast", "a.csv", *options]))


def recording(columns, *options):
    pd.DataFrame({**columns, "label": LABELS}).to_csv("a.csv", index=False)
    return read_rows(Path("a.csv"), parse(["fit", "a.csv", "--output", "m", *options]))


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "id", "index", "time_s", "Time [ms]"])
@pytest.mark.parametrize("time", [{}, {"date": DAYS}])
def test_a_row_counter_is_neither_channel_nor_target(name, time):
    columns = {name: N, **time, "v": NOISE}
    assert recording(columns).numeric(["label"]) == ["v"]
    assert list(task(columns).y) == ["v"]


def test_an_even_rise_is_forecast_but_not_learnt(capsys):
    columns = {"date": DAYS, "n": N, "index": 100 + 2 * N, "steps": N, "total": NOISE.cumsum()}
    assert list(task(columns).y) == ["n", "index", "steps", "total"]
    assert recording(columns).numeric(["label"]) == ["total"]
    assert "--columns" in capsys.readouterr().err
    assert list(task({"date": DAYS, "index": N}).y) == ["index"]
    assert list(task({"date": DAYS, "id": N, "v": N}, "--columns", "id").y) == ["id"]


@pytest.mark.parametrize("name", ["T", "T (C)", "T [°C]", "Ts"])
@pytest.mark.parametrize("values", [NOISE, NOISE.round(1), np.sort(NOISE)[::-1]])
def test_a_temperature_is_no_time(name, values):
    assert task({name: values, "v": N}).y.to_dict("list") == {name: list(values), "v": list(N)}


def test_uneven_numbers_out_of_order_need_an_option():
    with pytest.raises(ValueError, match=r"line \d+.*out of order.*--time time"):
        recording({"time": NOISE, "v": N})
    assert recording({"time": NOISE, "v": N}, "--time", "time").times.is_monotonic_increasing
    shuffled = np.delete(N, [5, 9])[np.argsort(NOISE[2:])]
    assert task({"T": shuffled, "v": shuffled}).y["v"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("name", "times"),
    [
        *((name, DAYS.strftime("%Y%m%d")) for name in ("order_date", "Datum", "date_id", "Tag")),
        *((name, 45000 + N) for name in ("Order Date", "OrderDate", "Datum", "date_id")),
        ("yyyymm", pd.date_range("2020-01", periods=40, freq="MS").strftime("%Y%m")),
        ("ts", 1_700_000_000 + 3600 * N),
    ],
)
def test_newest_first_is_read_forwards(name, times):
    assert task({name: times[::-1], "v": N[::-1]}).y.to_dict("list") == {"v": list(N)}


def test_a_time_may_restart_in_each_run():
    y = task({"v": N[::-1], "run": N // 20, "ts": 19 - N % 20}).y
    assert y.loc["1", "v"].tolist() == list(range(20))


@pytest.mark.parametrize("name", ["sales_to_date", "SalesToDate", "UPDATE", "lead_time"])
def test_a_quantity_is_no_date(name):
    assert list(task({name: 45000 + N, "v": N}).y) == [name, "v"]


@pytest.mark.parametrize("name", ["Fiscal Year", "Year"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_year_from_july_needs_an_option(name, order):
    months = pd.date_range("2019-07", periods=40, freq="MS")[::order]
    columns = {name: months.year + (months.month > 6), "Month": months.strftime("%b"), "v": N}
    with pytest.raises(ValueError, match=r"January.*--time with no name"):
        task(columns)
    assert task(columns, "--time").y["v"].tolist() == list(N)


@pytest.mark.parametrize("form", ["{}/{:02}", "{}-{:02}", "{}/20{:02}"])
def test_split_years_are_years(form):
    y = task({"Year": [form.format(2000 + i, i + 1) for i in range(11)], "v": N[:11]}).y
    assert list(y.index) == list(range(2000, 2011))


def test_marks_for_no_label():
    labels = pd.Series(["NA", "NaN", "?", "#N/A", "none", "-", "Null", "Na"])
    assert without_missing(labels).tolist() == [""] * 4 + ["none", "-", "Null", "Na"]
    assert without_missing(labels, ["NA"])[0] == "NA"


def test_missing_labels_are_neither_learnt_nor_scored(capsys):
    table = pd.DataFrame({"flow": np.random.default_rng(0).normal(size=400)})
    table.assign(activity_id=np.repeat(["0", "NA", "1", "?"], 100)).to_csv("a.csv")
    assert main(["fit", "a.csv", "--output", "m", "--label", "activity_id"]) == 0
    assert main(["predict", "m", "a.csv", "--output", "o", "--label", "activity_id"]) == 0
    out, err = capsys.readouterr()
    assert "Time: column 1. Ids: none.\nClasses: 0, 1.\n" in out
    assert "the 200 labelled rows" in err


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "b"] * 2, {}, "line 1.*header"),
        ([1, 2] * 2, {}, "line 1.*header"),
        (["a", "a", "NA", "NA"], {"header": False}, "line 3.*needs a label"),
    ],
)
def test_a_header_or_a_gap_in_a_tsv_file_is_no_class(labels, options, message):
    pd.DataFrame(NOISE.reshape(4, 10), labels).to_csv("a.tsv", sep="\t", **options)
    with pytest.raises(ValueError, match=message):
        labelled(read_cases(Path("a.tsv"), parse(["fit", "a.tsv", "--output", "m"])))


def test_a_code_that_no_repeated_time_calls_for_needs_an_option():
    columns = {"date": DAYS, "promo_id": N // 10, "v": NOISE}
    with pytest.raises(ValueError, match=r"--id promo_id.*--id with no name"):
        task(columns)
    assert task(columns, "--id").y.to_dict("list") == {"v": list(NOISE)}
    assert task(columns, "--id", "promo_id").y.index.nlevels == 2


@pytest.mark.parametrize(
    ("columns", "ids", "channels"),
    [
        ({"date": DAYS, "label_id": N // 10 % 2}, [], []),
        ({"date": DAYS, "Id": N % 7 / 10}, [], ["Id"]),
        ({"date": DAYS, "store": NOISE.round()}, [], ["store"]),
        ({"date": DAYS, "run": N // 20}, ["run"], []),
        ({"date": DAYS, "product": np.repeat(["A", "B"], 20)}, ["product"], []),
        ({"date": DAYS[N // 2], "sensor_id": N % 2}, ["sensor_id"], []),
        ({"store": ["A", "B"] * 20}, ["store"], []),
        ({"store": N % 2}, ["store"], []),
        ({"store": N // 2 % 2, "item": N % 2}, ["store", "item"], []),
    ],
)
def test_ids(columns, ids, channels):
    rows = recording({**columns, "v": NOISE})
    assert (list(rows.ids), rows.numeric(["label"])) == (ids, [*channels, "v"])


@pytest.mark.parametrize("names", [["v", "label"], ["label", "v"]])
def test_rows_with_only_a_label_are_steps(names):
    table = pd.DataFrame({"v": np.where((N > 2) & (N < 37), NOISE, np.nan), "label": LABELS})
    Path("a.csv").write_text(table[names].to_csv(index=False) + "End of report\n")
    rows = read_rows(Path("a.csv"), parse(["fit", "a.csv", "--output", "m"]))
    assert rows.cells["label"].tolist() == list(LABELS)


def test_future_rows_may_hold_only_a_category():
    columns = {"v": np.where(N < 37, NOISE, np.nan), "promo": [*LABELS[1:], "TV"]}
    assert task(columns, "--covariates", "promo").horizon == 3


@pytest.mark.parametrize("remark", ["a;b", "x|y", "x;5"])
def test_another_separator_inside_cells_names_the_option(remark):
    columns = {"date": DAYS, "v": N, "note": remark}
    with pytest.raises(ValueError, match="--separator ,"):
        task(columns)
    assert len(task(columns, "--separator", ",").y) == 40
