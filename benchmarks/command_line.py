"""Wall time and peak memory of whole commands, once their kernels are compiled.

Run it without the snn extra: sktime imports PyTorch wherever it is installed, which takes seconds.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness


def write_sales(path, n_series, n_steps, freq):
    rng = np.random.default_rng(0)
    times = pd.date_range("2020-01-01", periods=n_steps, freq=freq)
    index = pd.MultiIndex.from_product([range(n_series), times], names=["id", "time"])
    season = 1 + 0.3 * np.sin(2 * np.pi * np.arange(n_steps) / (7 if freq == "D" else 288))
    sales = rng.gamma(20, rng.uniform(1, 9, (n_series, 1)) * season).ravel().round(3)
    table = pd.DataFrame({"sales": sales}, index)
    (table if n_series > 1 else table.droplevel("id")).to_csv(path)


def peak_gigabytes(*arguments):
    process = subprocess.Popen([sys.executable, "-m", "sktime_snp", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(args, folder):
    table, model, output = folder / "sales.csv", folder / "pump.pkl", folder / "out.csv"
    generated = {
        "forecast, 100 rows": (1, 100, "D"),
        "forecast, 1,000,000 rows of one series": (1, 1_000_000, "5min"),
        "forecast, 1,000,000 rows of 1,000 series": (1000, 1000, "D"),
    }
    commands = {name: ["forecast", table, "--output", output] for name in generated}
    if args.data:
        m5, skab = args.data / "covariates/m5_sample.csv", args.data / "sensors/skab.csv"
        commands["forecast, M5 sample"] = ["forecast", m5, "--columns", "y", "--output", output]
        commands["fit, SKAB"] = ["fit", skab, "--output", model]
        commands["predict, SKAB"] = ["predict", model, skab, "--output", output]
    for name in harness.chosen(commands, args):
        if name in generated:
            write_sales(table, *generated[name])
        repeats = 3 if name == "forecast, 100 rows" else 1
        memory, seconds = harness.timed(lambda name=name: peak_gigabytes(*commands[name]), repeats)
        rows = harness.record(args, "command_line", name, {"seconds": seconds, "peak GB": memory})
    print(harness.write_table(args, "command_line", rows.rename_axis("command"), 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(harness.options(__doc__).parse_args(), Path(folder))
