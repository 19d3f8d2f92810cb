"""The forecast command, and the files that it reads."""

import re

import numpy as np
import pandas as pd
import pytest

from sktime_snp.__main__ import main
from sktime_snp._cli.csv_series import read_series

CLEAN = "date,sales\n2024-01-12,1234.5\n2024-01-13,-2.25\n2024-01-14,\n2024-01-15,7\n"
EXPORTS = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\ndate;sales\n"
    "12.01.2024;1.234,5\n13.01.2024;-2,25\n14.01.2024;\n15.01.2024;7",
    "accounting": 'date,sales\n1/12/24,"$1,234.50"\n1/13/24,($2.25)\n1/14/24,#N/A\n1/15/24,$7\n',
    "titles and totals": "Sales in 2024,,\n,,\n" + CLEAN + ",,\nTotal,1239.25\nSource: tills\n",
    "units": CLEAN.replace("sales\n", "sales\n-,EUR\n"),
    "newest first": "date\tsales\n15 Jan 2024\t7\n"
    "14 Jan 2024\tNA\n13 Jan 2024\t-2.25\n12 Jan 2024\t1234.5",
    "serial numbers": "date,sales\n45303,1234.5\n45304,-2.25\n45305,\n45306,7\n",
    "compact dates": CLEAN.replace("2024-01-", "202401"),
    "offsets": re.sub(r"(-\d\d),", r"\1T00:00:00+01:00,", CLEAN),
    "labels": re.sub(r"(?m)^(?=2)", "North,", "shop," + CLEAN),
}


def read(tmp_path, text, **options):
    (tmp_path / "data.csv").write_bytes(text.encode())
    return read_series(tmp_path / "data.csv", **options)


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_reads_as_the_clean_file(tmp_path, kind):
    table = read(tmp_path, EXPORTS[kind])
    assert list(table.index) == list(pd.date_range("2024-01-12", periods=4))
    assert list(table.columns) == ["sales"]
    np.testing.assert_array_equal(table["sales"], [1234.5, -2.25, np.nan, 7])


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        ("1990 1991", 1990),
        ("2020Q4 2021Q1", pd.Timestamp("2020-10-01")),
        ("2020-12 2021-01", pd.Timestamp("2020-12-01")),
        ("Dec-68 Jan-69", pd.Timestamp("1968-12-01")),
        ("12/2020 01/2021", pd.Timestamp("2020-12-01")),
    ],
)
def test_kinds_of_time(tmp_path, cells, first):
    table = read(tmp_path, "period,y\n" + "".join(f"{cell},5\n" for cell in cells.split()))
    assert table.index[0] == first
    assert table.shape == (2, 1)


@pytest.mark.parametrize("header", ["date,0,1", ",0,1"])
def test_columns_may_be_named_by_numbers(tmp_path, header):
    table = read(tmp_path, f"{header}\n2024-01-12,5,6\n2024-01-13,7,8\n")
    assert table.to_dict("list") == {"0": [5, 7], "1": [6, 8]}


def test_a_bare_column_of_numbers(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, "1.5\nNA\n3\n").iloc[:, 0], [1.5, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ("d,y\n01/02/2024,5\n01/03/2024,6", "line 2.*two ways", {"date_format": "%d/%m/%Y"}, 5),
        ("t;y\n1;1.234\n2;2.345", "line 2.*--decimal", {"decimal": ","}, 1234),
    ],
)
def test_an_ambiguous_file_needs_an_option(tmp_path, text, message, options, first):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
    assert read(tmp_path, text, **options).iloc[0, 0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        (CLEAN.replace("-2.25", "two"), "line 3: 'two'"),
        (CLEAN.replace(",7", ",seven"), "line 5: 'seven'"),
        (CLEAN.replace("01-13", "01-12"), "line 3.*repeated"),
        (CLEAN.replace("01-13", "01-32"), "line 3.*not a date"),
        (CLEAN.replace("2024-01-12", "first"), "line 2.*not a date"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 2 has 3 cells"),
        ("y\n1\n\n3\n", "line 3 is empty"),
        ("y\n1,5\n2,5\n3,5\n", "header"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_the_bundled_series_beats_the_last_value(capsys):
    assert main(["forecast", "airline", "--horizon", "3"]) == 0
    printed = capsys.readouterr().out
    forecast, lower, upper = map(float, re.search(r"1961-03(.*)", printed)[1].split())
    assert 400 < lower < forecast < upper < 520
    ours, naive = map(float, re.search(r"error: (\S+) .*value: (\S+)\)", printed).groups())
    assert ours < naive / 2


def test_a_file_is_forecast_at_the_right_dates(tmp_path, capsys):
    days = pd.date_range("2024-01-01", periods=56, name="day")
    pd.Series(100.0 + 10 * days.day_of_week, days, name="y").drop(days[30]).to_csv(
        tmp_path / "week.csv"
    )
    assert main(["forecast", str(tmp_path / "week.csv"), "--horizon", "2"]) == 0
    rows = re.findall(r"(2024-\S+) +(\S+)", capsys.readouterr().out)
    assert [day for day, _ in rows] == ["2024-02-26", "2024-02-27"]
    assert [float(value) for _, value in rows] == pytest.approx([100, 110], abs=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["absent.csv"], "neither a file"), (["--horizon", "0"], "--horizon must be")],
)
def test_bad_arguments_give_one_line(capsys, arguments, message):
    assert main(["forecast", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
