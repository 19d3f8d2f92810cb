"""The forecast command."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sktime_snp.__main__ import main

DAYS = pd.date_range("2024-01-01", periods=56, name="day")
WEEK = pd.Series(100.0 + 10 * DAYS.day_of_week, DAYS, name="y")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def forecast(*options):
    assert main(["forecast", "in.csv", "--output", "out.csv", *options]) == 0
    return pd.read_csv("out.csv")


def test_the_bundled_series_beats_seasonal_naive(capsys):
    assert main(["forecast", "airline", "--horizon", "3"]) == 0
    printed = capsys.readouterr().out
    mean, lower, upper = map(float, re.search(r"1961-03(.*)", printed)[1].split())
    assert 400 < lower < mean < upper < 540
    ours, naive, inside = map(float, printed.strip("%\n").split()[-3:])
    assert ours < naive / 2
    assert 50 < inside <= 100


def test_a_wide_file_is_forecast_at_the_right_dates(capsys):
    pd.DataFrame({"y": WEEK, "z": -WEEK}).drop(DAYS[30]).to_csv("in.csv")
    table = forecast("--horizon", "2")
    assert list(table) == ["day", "column", "forecast", "lower", "upper"]
    assert table["day"].tolist() == ["2024-02-26"] * 2 + ["2024-02-27"] * 2
    assert table["forecast"].tolist() == pytest.approx([100, -100, 110, -110], abs=3)
    assert (table["lower"] <= table["upper"]).all()
    assert main(["forecast", "in.csv", "--horizon", "2"]) == 0
    printed = re.findall(r"2024-\S+ +(\S+)", capsys.readouterr().out)
    assert list(map(float, printed)) == pytest.approx([100, 110, -100, -110], abs=3)


def test_each_series_is_printed_under_its_own_name(capsys):
    keys = {("west", "b"): WEEK, ("east", "c"): WEEK[:-7] + 500, ("west", "a"): WEEK + 900}
    pd.concat(keys, names=["region", "shop"]).to_csv("in.csv")
    assert main(["forecast", "in.csv", "--horizon", "1", "--id", "region", "shop"]) == 0
    found = re.findall(r"(.*), y: (\d+) steps.*\n.*\n\S+ +(\S+)", capsys.readouterr().out)
    assert [(name, int(n), round(float(value), -2)) for name, n, value in found] == [
        ("west, b", 56, 100),
        ("east, c", 49, 600),
        ("west, a", 56, 1000),
    ]


def test_a_long_table_with_covariates():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([["west", "east"], range(120)], names=["shop", "t"])
    table = pd.DataFrame({"offer": rng.choice(["", "leaflet"], 240, p=[0.8, 0.2])}, index)
    is_future = index.get_level_values("t") >= 118
    table.loc[is_future, "offer"] = ["leaflet", "", "", "leaflet"]
    table["sales"] = rng.normal(np.where(table["offer"] == "", 10, 30))
    table["visits"] = rng.normal(size=240)
    table.loc[is_future, ["sales", "visits"]] = np.nan
    table.to_csv("in.csv")
    result = forecast("--covariates", "offer", "--past-covariates", "visits", "--plot", "out.png")
    assert list(zip(result["shop"], result["t"], strict=True)) == list(index[is_future])
    assert result["forecast"].tolist() == pytest.approx([30, 10, 10, 30], abs=3)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("zone", "is_local", "first"),
    [("Asia/Kolkata", False, "2024-10-29 00:00:00+05:30"), ("CET", True, "2024-10-28 23:00:00")],
)
def test_times_keep_their_zone(zone, is_local, first):
    times = pd.date_range("2024-10-25", periods=96, freq="h", tz=zone, name="time")
    pd.Series(times.hour, times.tz_localize(None) if is_local else times, name="n").to_csv("in.csv")
    assert forecast("--horizon", "2", "--no-backtest")["time"][0] == first


def test_users_text_stays_text(monkeypatch, capsys):
    names = ["=1+1", "\x1b[2J$\\x$", "東京", "-1"]
    pd.concat(dict.fromkeys(names, WEEK.rename("@y")), names=["+id"]).to_csv("in.csv")
    table = forecast("--plot", "out.svg", "--horizon", "1")
    assert table["'+id"].tolist() == ["'=1+1", "\\x1b[2J$\\x$", "東京", "-1"]
    assert set(table["column"]) == {"'@y"}
    assert b"\x1b" not in Path("out.svg").read_bytes()
    assert rb"\u6771\u4eac" in Path("out.svg").read_bytes()
    assert "Glyph" not in capsys.readouterr().err
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["forecast", "in.csv"]) == 0
    printed = sys.stdout.buffer.getvalue()
    assert b"\x1b" not in printed
    assert rb"\u6771\u4eac" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "neither a file"),
        (["--horizon", "0"], "--horizon must be"),
        (["--columns", "y", "in.csv"], "before the options"),
        (["in.csv", "--columns", "x"], "no column 'x'"),
        (["in.csv", "--timezone", "Mars"], "'Mars'"),
        (["in.csv", "--plot", "out.unknown"], "'unknown'"),
        (["in.csv", "--plot", "in.csv"], "named twice"),
        (["in.csv", "--plot", "absent/out.png"], "folder"),
    ],
)
def test_a_failed_run_gives_one_line_and_changes_no_file(capsys, arguments, message):
    WEEK.to_csv("in.csv")
    Path("out.csv").write_text("kept")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["forecast", "--output", "out.csv", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
