"""Accuracy on the public forecasting tasks, through sktime, beside the published peers.

``--variant`` picks what is measured. For the ablation's two kinds of neurons, first make
``--weights`` with the pretraining command, with or without ``--linear``. For "0.1.0", run this with
that version installed.
"""

import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks import forecast_tasks as tasks
from benchmarks import harness
from sktime_snp.forecasting import NSNPForecaster

#: Each variant's parameters, and whether it is given covariates.
VARIANTS = {
    "default": ({}, True),
    "zero-shot": ({"adapt": False}, False),
    "saturating neurons": ({"adapt": False}, False),
    "linear neurons": ({"adapt": False}, False),
    "0.1.0": ({}, True),
}
PEERS = {"Chronos2": "Chronos-2", "TiRex": "TiRex", "ChronosBolt": "Chronos-Bolt"}
PEERS |= {name: name for name in ("AutoARIMA", "AutoTheta", "AutoETS")}


def with_weights(stack, weights, saturating):
    from sktime_snp._core.forecast.neurons import default_neurons
    from sktime_snp._core.forecast.readout import Readout

    parts = {
        "default_neurons": default_neurons(saturating),
        "shipped_readout": Readout.load(weights),
    }
    for name, part in parts.items():
        stack.enter_context(
            mock.patch(f"sktime_snp._models.forecast.forecaster.{name}", return_value=part)
        )


def measure(args, spec):
    """Errors over seasonal naive's: the published one's where there is one."""
    parameters, covariates = VARIANTS[args.variant]
    task = tasks.load(args.data, spec, covariates)
    scores = tasks.score(
        task, *tasks.forecast(NSNPForecaster(random_state=args.seed, **parameters), task)
    )
    naive = tasks.seasonal_naive(task)
    divisors = tasks.score(task, np.repeat(naive[..., None], len(tasks.LEVELS), -1), naive) | {
        "coverage": 1
    }
    if "naive_mase" in spec:
        divisors |= {"MASE": spec.naive_mase, "quantile loss": spec.naive_quantile}
    return {f"{args.variant} {name}": value / divisors[name] for name, value in scores.items()}


def summary(results, specs):
    """Geometric means over tasks, but for coverage."""
    rows = {}
    scores = {
        name: results.filter(regex=f"^{name} ").rename(
            columns=lambda c, name=name: c.removeprefix(f"{name} ")
        )
        for name in VARIANTS
    }
    if "naive_mase" in specs:
        for key, name in PEERS.items():
            mase, loss = (
                specs[f"{key}_mase"] / specs.naive_mase,
                specs[f"{key}_quantile"] / specs.naive_quantile,
            )
            scores[name] = pd.DataFrame({"MASE": mase, "quantile loss": loss})
    for name, table in scores.items():
        if table.empty:
            continue
        rows[name] = {c: harness.geometric_mean(table[c]) for c in table if c != "coverage"}
        if "coverage" in table:
            rows[name]["distance of coverage from 80"] = (table.coverage - 80).abs().mean()
        if "Chronos-2" in scores:
            source = specs["set"].str.extract("^(ett|bizitobs|epf|us_births|m1|nn5|.*)")[0]
            rows[name]["MASE, each source once"] = np.exp(
                np.log(table.MASE).groupby(source).mean().mean()
            )
            rows[name]["worst task over Chronos-2"] = (table.MASE / scores["Chronos-2"].MASE).max()
    return pd.DataFrame(rows).T.rename_axis("model")


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--variant", choices=VARIANTS, default="default")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--practice", action="store_true", help="score the sets with no published scores"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # series with no value in a block
    specs, table = (
        tasks.specs(args.data, args.practice),
        "forecasting_practice" if args.practice else "forecasting_tasks",
    )
    with ExitStack() as stack:
        if args.variant.endswith("neurons"):
            with_weights(stack, args.weights, args.variant == "saturating neurons")
        for name in harness.chosen(specs.index, args):
            results = harness.record(args, table, name, measure(args, specs.loc[name]))
    print(harness.write_table(args, table, summary(results, specs), 3))


if __name__ == "__main__":
    main()
