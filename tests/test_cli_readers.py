"""The CSV files that the command line reads."""

import re

import numpy as np
import pandas as pd
import pytest

from sktime_snp._cli.arguments import parse
from sktime_snp._cli.readers.series import load

CLEAN = "date,sales\n2024-01-12,1234.5\n2024-01-13,-2.25\n2024-01-14,\n2024-01-15,7\n"
EXPORTS = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\ndate;sales\n"
    "12.01.2024;1.234,5\n13.01.2024;-2,25\n14.01.2024;\n15.01.2024;7",
    "accounting": 'date,sales\n1/12/24,"$1,234.50"\n1/13/24,($2.25)\n1/14/24,#N/A\n1/15/24,$7\n',
    "titles and totals": "Sales in 2024,,\n,,\n" + CLEAN + ",,\nTotal,1239.25\nSource: tills\n",
    "units": CLEAN.replace("sales\n", "sales\n-,EUR\n"),
    "no units": CLEAN.replace("sales\n", "sales\n,-\n"),
    "newest first": "date\tsales\n15 Jan 2024\t7\n"
    "14 Jan 2024\tNA\n13 Jan 2024\t-2.25\n12 Jan 2024\t1234.5",
    "serial numbers": "date,sales\n45303,1234.5\n45304,-2.25\n45305,\n45306,7\n",
    "compact dates": CLEAN.replace("2024-01-", "202401"),
    "weekdays": "date;sales\nFriday, January 12, 2024;1234.5\nSaturday, January 13, 2024;-2.25\n"
    "Sunday, January 14, 2024;\nMonday, January 15, 2024;7",
    "parts": CLEAN.replace("date", "Year,Month,Day").replace("2024-01-", "2024,1,"),
    "details": "Exported,2024-02-01\nBy,Ann\n\n" + CLEAN,
    "group names": "when,what\n" + CLEAN,
    "a title with a comma": "Sales, by day\n" + CLEAN,
    "a note with a number": CLEAN + "\nSource: tills, 2024\n",
    "a German total": CLEAN + "Summe,1239.25\n",
    "a repeated header": CLEAN.replace("2024-01-14", "date,sales\n2024-01-14"),
    "time last": "sales,date\n1234.5,2024-01-12\n-2.25,2024-01-13\n,2024-01-14\n7,2024-01-15",
    "a quoted line break": CLEAN.replace("sales", "sales,remark").replace(".5", '.5,"a\nb"'),
    "labels": re.sub(r"(?m)^(?=2)", "North,", "shop," + CLEAN),
}


@pytest.fixture
def read(tmp_path):
    def read(text, *options):
        (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(parse(["forecast", str(tmp_path / "data.csv"), *options]))

    return read


def rows(header, labels):
    return header + ",n\n" + "".join(f"{label},{i}\n" for i, label in enumerate(labels))


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_reads_as_the_clean_file(read, kind):
    y = read(EXPORTS[kind]).y
    assert list(y.index) == list(pd.date_range("2024-01-12", periods=4))
    assert list(y.columns) == ["sales"]
    np.testing.assert_array_equal(y["sales"], [1234.5, -2.25, np.nan, 7])


@pytest.mark.parametrize(
    ("header", "freq", "form"),
    [
        ("date", "h", "%m/%d/%Y %I:%M %p"),
        ("date", "h", "%Y-%m-%d %I:%M %p"),
        ("date", "h", "%d.%m.%y %I%p"),
        ("date", "h", "%Y%m%d%H"),
        ("date", "h", "%Y%m%dT%H%M%S"),
        ("date", "h", "%a %b %d %Y %H:%M:%S"),
        ("date", "250ms", "%Y-%m-%dT%H:%M:%S.%f"),
        ("Date,Time", "h", "%d/%m/%Y,%H:%M"),
        ("Time,Date", "h", "%I:%M %p,%d %B %Y"),
        ("Date,Hour", "h", "%Y-%m-%d,%H"),
        ("year,month,day,hour,minute", "5min", "%Y,%m,%d,%H,%M"),
        ("date", "h", "%Y-%m-%dT%H"),
        ("date", "h", "%Y%m%d %H%M"),
        ("date", "h", "%a %b %d %H:%M:%S %Y"),
        ("date", "h", "%b %d, %Y at %I:%M %p"),
        ("date", "h", "%Y-%m-%d %H:%M:%S,000"),
        ("Datum,Uhrzeit", "h", "%d.%m.%Y,%H:%M"),
        ("date,time", "h", "%Y%m%d,%H:%M"),
        ("year,month,day,time", "h", "%Y,%m,%d,%H:%M"),
        ("when", "D", "%B %dth, %Y"),
        ("yearweek", "W-MON", "%G%V"),
        ("week", "W-MON", "%G-%V"),
        ("Fiscal Year,Month", "MS", "%Y,%m"),
        ("Year,Period", "MS", "%Y,M%m"),
        ("when", "D", "%d/%m/%y"),
        ("when", "D", "%d-%b-%y"),
        ("when", "D", "%d%b%Y"),
        ("when", "D", "%Y年%m月%d日"),
        ("week", "W-MON", "%G%V"),
        ("Period", "W-MON", "%G-W%V"),
        ("Year,Week", "W-MON", "%G,%V"),
        ("Year,Month", "MS", "%Y,%m"),
        ("Month,Year", "MS", "%B,%Y"),
        *(("Period", "MS", f) for f in ("%Y %b", "%b-%y", "%B %Y", "%m/%Y", "%YM%m", "%Y%m")),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_forms_of_time(read, header, freq, form, order):
    times = pd.date_range("2020-11-23", periods=60, freq=freq)
    labels = [time.strftime(form) for time in times[::order]]
    y = read(rows(header, labels if "," in header else [f'"{each}"' for each in labels])).y
    assert list(y.index) == list(times)
    assert y.to_dict("list") == {"n": list(range(60))[::order]}


@pytest.mark.parametrize(
    ("header", "cells", "first"),
    [
        ("period", "1990 1991", 1990),
        ("Fiscal Year", "2023 2022 2021", 2021),
        ("Jahr", "2023 2022 2021", 2021),
        ("period", "2020Q4 2021Q1", pd.Timestamp("2020-10-01")),
        ("period", "Q4-2020 Q1-2021", pd.Timestamp("2020-10-01")),
        ("year,quarter", "2020,Q4 2021,Q1", pd.Timestamp("2020-10-01")),
        ("quarter", "2020-4 2021-1", pd.Timestamp("2020-10-01")),
        ("period", "Dec-68 Jan-69", pd.Timestamp("1968-12-01")),
        ("date,hour", "2024-01-01,24 2024-01-02,1", pd.Timestamp("2024-01-02")),
    ],
)
def test_other_times(read, header, cells, first):
    y = read(rows(header, cells.split())).y
    assert y.index[0] == first
    assert y.shape == (len(cells.split()), 1)


@pytest.mark.parametrize("freq", ["h", "D"])
@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Europe/Berlin", "UTC"])
def test_times_keep_their_latest_offset(read, freq, zone):
    times = pd.date_range("2024-10-25", periods=96, freq=freq, tz=zone)
    index = read(rows("time", times)).y.index
    assert str(index[-1]) == str(times[-1])
    assert len(set(np.diff(index))) == 1


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("options", [[], ["--timezone", "America/New_York"]])
def test_the_hour_that_autumn_repeats_is_two_rows(read, options, order):
    times = pd.date_range("2024-11-01", periods=96, freq="h", tz="America/New_York")
    y = read(rows("time", times.tz_localize(None)[::order]), *options).y
    assert list(y.index) == list(times)
    assert y["n"].tolist() == list(range(96))[::order]


@pytest.mark.parametrize("header", ["date,0,1", ",0,1"])
def test_columns_may_be_named_by_numbers(read, header):
    y = read(f"{header}\n2024-01-12,5,6\n2024-01-13,7,8\n").y
    assert y.to_dict("list") == {"0": [5, 7], "1": [6, 8]}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5\nNA\n3\n", []),
        ("name,y\nJanuary,1.5\nFebruary,\nMarch,3\n", []),
        ("month,y\nJanuary,1.5\nFebruary,\nMarch,3\n", []),
        ("order,y\nA-2001,1.5\nA-2002,\nA-2003,3\n", []),
        ("y,month\n1.5,1\n,2\n3,1\n", ["--columns", "y"]),
        ("day,y\n31-Dec,1.5\n1-Jan,\n2-Jan,3\n", ["--time"]),
    ],
)
def test_rows_without_times_are_steps(read, text, options):
    y = read(text, *options).y
    np.testing.assert_array_equal(y.reset_index(), [[1, 1.5], [2, np.nan], [3, 3]])


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        ("id", ["07", "7", "NA"]),
        ("Store", ["1", "2", "3"]),
        ("region", ["Market 1", "Market 2", "Total"]),
    ],
)
def test_a_long_table_finds_its_ids(read, header, keys):
    lines = [f"{key},{t},{'rain' if t % 2 else 'sun'},{t}\n" for t in range(9) for key in keys]
    y = read(f"{header},t,weather,n\n" + "".join(lines)).y
    assert list(y.index) == [(key, t) for key in keys for t in range(9)]
    assert y.to_dict("list") == {"n": list(range(9)) * 3}


def test_rows_with_covariates_and_no_target_are_the_future(read):
    text = "id,t,y,price,event\n" + "a,1,5,2,\na,2,6,3,fair\na,3,,4,\na,4,,5,fair\n"
    text += "b,1,7,2,\nb,2,,3,\nb,3,,4,\nb,4,,5,\n"
    task = read(text, "--covariates", "Price", "event")
    assert task.horizon == 2
    np.testing.assert_array_equal(task.y["y"], [5, 6, 7, np.nan])
    assert task.X_future["price"].to_dict() == {("a", 3): 4, ("a", 4): 5, ("b", 3): 4, ("b", 4): 5}
    assert task.X["event"].dropna().to_dict() == {("a", 2): "fair"}
    with pytest.raises(ValueError, match=r"3 or more future rows.*line 5"):
        read(text, "--covariates", "price", "--horizon", "3")


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ("d,y\n01/02/2024,5\n01/03/2024,6", "line 2.*two", ["--date-format", "%d/%m/%Y"], 5),
        (
            "d,y\n01/02/2024 1:00,5\n01/02/2024 0:00,6",
            "line 2.*two",
            ["--date-format", "%d/%m/%Y %H:%M"],
            6,
        ),
        ("d,y\n24-01-14,5\n24-01-13,6", "%y/%m/%d", ["--date-format", "%y-%m-%d"], 6),
        ("d,y\nJan-02,5\nJan-01,6", "line 2.*two", ["--date-format", "%b-%y"], 6),
        (
            "d,y\n23-11-01,5\n23-12-01,6\n24-01-01,7",
            "line 2.*two",
            ["--date-format", "%y-%m-%d"],
            5,
        ),
        ("date,y\n240101,5\n231231,6", "line 2.*--date-format", ["--date-format", "%y%m%d"], 6),
        ("yr,mo,y\n2021,2,5\n2021,1,6\n2020,12,7", "line 3.*--time", ["--time", "yr", "mo"], 7),
        ("id,t,y\na|b,1,5\na|b,2,6", "--separator", ["--separator", ","], 5),
        ("t;y\n1;1.234\n2;2.345", "line 2.*--decimal", ["--decimal", ","], 1234),
        ('t,y\n1,"1,234"\n2,5', "line 2.*--decimal", ["--decimal", ","], 1.234),
        ("t,é\n1,5\n2,6".encode("cp1252"), "--encoding", ["--encoding", "cp1252"], 5),
    ],
)
def test_an_ambiguous_file_needs_an_option(read, text, message, options, first):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, *options).y.iloc[0, 0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        (CLEAN.replace("-2.25", "two"), "line 3: 'two'"),
        (CLEAN.replace(",7", ",seven"), "line 5: 'seven'"),
        (CLEAN.replace(",7", ",inf"), "line 5: 'inf'"),
        (CLEAN.replace("01-13", "01-12"), "line 3.*repeated"),
        (CLEAN.replace("01-13", "01-32"), "line 3.*not a date"),
        (CLEAN.replace("2024-01-12", "first"), "line 2.*not a date"),
        (CLEAN.replace("2024-01-15", "last"), "line 5.*not a date"),
        (CLEAN.replace("2024-01-15", ""), "line 5.*not a date"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 2 has 3 cells"),
        (CLEAN.replace("-2.25", '"-2.25'), "line 3 has a quotation mark"),
        (re.sub(r"-13,", "-13 00:00Z,", CLEAN), "line 2.*no UTC offset"),
        ("day,y\n31-Dec,1\n1-Jan,2\n2-Jan,3", "no year"),
        ("time,y\n23:00,1\n00:00,2\n01:00,3", "line 2.*--time"),
        ("t,y\n0.5,1\n1,2\n1.5,3", "line 2.*whole number"),
        ("id,t,y\na,1,5\na,2,6\nb,1,\nb,2,\n", "line 4.*no value"),
        ("y\nabout 5\n1\n2\n", "line 2: 'about 5'"),
        ("name,y\na,about 5\nb,1\nc,2\nd,3\n", "line 2: 'about 5'"),
        ("Monat,y\nMärz 2024,1\nOkt 2023,2\nMai 2023,3", "line 2: 'März 2024'"),
        ("FY,y\nFY24,1\nFY23,2", "line 2: 'FY24'"),
        ("period,y\n202352,1\n202401,2", "line 2: '202352'"),
        (CLEAN + "\n2024-01-1x,8\n", "line 7.*not a date"),
        ("y\n1\n\n3\n", "line 3.*empty line"),
        ("y\n1,5\n2,5\n3,5\n", "header"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_row_of_dashes_is_no_series(read):
    with pytest.raises(ValueError, match="line 2: '-' in 'run' names a series with no value"):
        read("run,flow\n-,-\n" + "1,5.5\n" * 4 + "2,7.5\n" * 4)


def test_what_is_left_out_is_named(read, capsys):
    read("Report\n" + EXPORTS["labels"] + "Total,,1239.25\n")
    assert re.search(r"line 1, 7\..*\n.*'shop'", capsys.readouterr().err)


def test_a_file_without_a_header_says_so(read, capsys):
    assert len(read("2024-01-12,5\n2024-01-13,6\n").y) == 2
    assert "no header, so line 1" in capsys.readouterr().err


def test_a_no_break_space_makes_no_new_series(read):
    y = read("id,t,y\na b,1,5\na\xa0b,2,6\nc,1,7\nc,2,8\n").y
    assert list(y.index.unique("id")) == ["a b", "c"]


def test_numbers_as_spreadsheets_show_them(read):
    cells = {"1'234.5": 1234.5, "\u22123": -3, "12.5 %": 12.5, "-$4": -4, "1,23,456": 123456}
    cells |= {"5-": -5, "(£1,000)": -1000, "1\u202f000": 1000, ".5": 0.5, "1E3": 1000}
    y = read("t;y\n" + "".join(f"{t};{cell}\n" for t, cell in enumerate(cells))).y
    assert y["y"].tolist() == list(cells.values())


def test_the_last_row_may_settle_the_decimal_mark(read):
    text = "t;y\n" + "".join(f"{t};{t // 1000 + 1},{t % 1000:03}\n" for t in range(2000))
    assert read(text + "2000;0,5").y["y"].iloc[1] == 1.001
    assert read(text + "2000;0.5").y["y"].iloc[1] == 1001
