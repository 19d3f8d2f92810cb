"""What every benchmark shares: options, data, timing and the table of results.

Run a benchmark from the repository root, as ``python -m benchmarks.NAME --data DIR``.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

RESULTS = Path(__file__).parent / "results"
MANUAL = Path(__file__).parent.parent / "docs"
#: Accuracies do not depend on it, so they may be measured under a lower limit.
THREADS = min(int(os.environ.get("OMP_NUM_THREADS", 2)), 2)


def options(description):
    """A parser with the common options; add a benchmark's own before parsing."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the folder that docs/results.md describes")
    parser.add_argument("--out", type=Path, default=RESULTS, help="where tables are written")
    parser.add_argument("--only", nargs="+", help="measure only these rows, and keep the others")
    return parser


def chosen(names, args):
    """Those of `names` that ``--only`` asks for."""
    return [name for name in names if not args.only or name in args.only]


def timed(job, repeats=1):
    """The result of `job()`, and its least wall time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def geometric_mean(values):
    return float(np.exp(np.log(pd.Series(values).dropna().astype(float)).mean()))


def record(args, table, row, values):
    """Set one row of ``table.csv``, so that a long benchmark can run in parts. Returns all rows."""
    path = args.out / f"{table}.csv"
    rows = pd.read_csv(path, index_col=0).to_dict("index") if path.exists() else {}
    rows[row] = rows.get(row, {}) | values
    frame = pd.DataFrame(list(rows.values()), index=list(rows))
    args.out.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, float_format="%.5g")
    print(row, values, flush=True)
    return frame


def write_table(args, table, frame, digits=4):
    """Write `frame`, index first, into the manual, or as ``table.md`` in another ``--out``."""

    def cell(value):
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"
        return str(value)

    lines = [[frame.index.name or "", *frame.columns], ["---"] * (frame.shape[1] + 1)]
    lines += [list(row) for row in frame.itertuples()]
    text = "".join(f"| {' | '.join(map(cell, line))} |\n" for line in lines)
    if args.out != RESULTS:
        args.out.mkdir(parents=True, exist_ok=True)
        (args.out / f"{table}.md").write_text(text, encoding="utf-8")
        return text
    start, end = f"<!-- table {table} -->\n\n", "\n<!-- end of table -->"
    for page in MANUAL.glob("*.md"):
        before, found, rest = page.read_text("utf-8").partition(start)
        if found:
            page.write_text(before + start + text + rest[rest.index(end) :], "utf-8")
    return text
