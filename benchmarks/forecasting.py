"""Accuracy and interval coverage of `NSNPForecaster`, at defaults, beside its peers.

A row of ``--only`` is a data set.
"""

import numpy as np
import pandas as pd

from benchmarks import forecast_data as data
from benchmarks import forecasting_peers as peers
from benchmarks import harness
from sktime_snp.forecasting import NSNPForecaster

ETT_HORIZONS = 96, 192, 336, 720
#: Every so many test windows are scored; the strides reach every time of day.
ETT_STRIDES = {"ETTh1": 7, "ETTh2": 7, "ETTm1": 29}
DYNAMICS = {"mackey_glass": 20, "lorenz": 20, "narma": 1}
SHORT = "airline", "lynx", "shampoo sales", "US change", "M1 yearly"
LEVELS = 0.025, 0.1, 0.9, 0.975


def report(args, table, row, values, mean_of=None):
    frame = harness.record(args, f"forecasting_{table}", row, values).rename_axis("data")
    if mean_of:
        frame.loc[mean_of] = frame.mean()
    harness.write_table(args, f"forecasting_{table}", frame)


def inside(truth, quantiles):
    """Whether each value lies in the 80% and in the 95% interval, given quantiles at LEVELS."""
    truth, quantiles = np.reshape(truth, (-1, 1)), np.reshape(quantiles, (-1, len(LEVELS)))
    return (quantiles[:, [1, 0]] <= truth) & (truth <= quantiles[:, [2, 3]])


def report_coverage(args, row, shares):
    values = {f"NSNP {c}%": 100 * s for c, s in zip((80, 95), shares, strict=True)}
    report(args, "coverage", row, values, "mean of the sets")


def long_coverage(model, split, horizon):
    origins = data.origins_of(split, horizon, stride=1 if horizon < 96 else 53)
    hits = [
        inside(truth, forecast.quantiles(LEVELS))
        for forecast, truth in data.forecasts(model, split, horizon, origins)
    ]
    return np.vstack(hits).mean(0)


def ett(args, name):
    split, scores, coverage = data.load(args.data, name), [], []
    for horizon in ETT_HORIZONS:
        model = data.fit_on(NSNPForecaster(random_state=0), split, horizon)
        coverage.append(long_coverage(model, split, horizon))
        scores.append(
            [mse for mse, _ in data.score(model, split, horizon, stride=ETT_STRIDES[name]).values()]
        )
    report_coverage(args, name, np.mean(coverage, 0))
    values = {f"NSNP, {h}": row[0] for h, row in zip(ETT_HORIZONS, scores, strict=True)}
    values |= dict(zip(("NSNP, mean", "without experts, mean"), np.mean(scores, 0), strict=True))
    if not args.skip_peers:
        values["plain ridge, mean"] = np.mean([peers.plain_ridge(split, h) for h in ETT_HORIZONS])
    report(args, "ett", name, values)


def dynamics(args, name):
    split, horizon = data.load(args.data, name), DYNAMICS[name]
    model = data.fit_on(NSNPForecaster(random_state=0), split, horizon)
    values = {"steps ahead": horizon}
    for label, part in (("NSNP", "blend"), ("without experts", "bank")):
        errors = data.errors(model, split, horizon, data.origins_of(split, horizon), part)
        values[label] = np.square(np.vstack([each[:, -1] for each in errors])).mean()
    if not args.skip_peers:
        values["tuned ESN"] = peers.tuned_esn(split, horizon, model.n_units)
    report(args, "dynamics", name, values)
    report_coverage(args, name, long_coverage(model, split, horizon))


def mase(train, test, forecast, period):
    """The mean over series of the error, as a multiple of seasonal naive's on the training part."""
    errors = (test - forecast.to_numpy()).abs()
    if train.index.nlevels == 1:
        return errors.mean(axis=None) / train.diff(period).abs().mean(axis=None)
    scales = train.groupby(level=0).diff(period).abs().groupby(level=0).mean()
    return (errors.groupby(level=0).mean() / scales).mean(axis=None)


def short(args, name):
    period, splits = next(each[1:] for each in data.short_sets() if each[0] == name)
    steps, scores, hits = list(range(1, 7)), [], []
    for train, test in splits:
        models = {"NSNP": NSNPForecaster(random_state=0)}
        if not args.skip_peers:
            models["Theta"] = peers.theta(train, period)
            models["seasonal naive"] = peers.seasonal_naive(period)
        forecasts = {label: model.fit(train, fh=steps).predict() for label, model in models.items()}
        scores.append({label: mase(train, test, f, period) for label, f in forecasts.items()})
        hits.append(inside(test, models["NSNP"].predict_quantiles(alpha=list(LEVELS))))
    report(args, "short", name, pd.DataFrame(scores).mean().to_dict(), "mean")
    report_coverage(args, name, np.vstack(hits).mean(0))


def shops(args, name):
    steps = list(range(1, 15))
    (train, test), (past, future) = (data.split_panel(f, len(steps)) for f in data.shops(100, 365))
    model = NSNPForecaster(random_state=0).fit(train, past, fh=steps)
    forecasts = {"NSNP": model.predict(X=future)}
    if not args.skip_peers:
        dummies = [pd.get_dummies(X, dtype=float) for X in (past, future)]
        boosting = peers.gradient_boosting().fit(train, dummies[0], fh=steps)
        forecasts["make_reduction with gradient boosting"] = boosting.predict(X=dummies[1])
    for label, forecast in forecasts.items():
        errors = (test - forecast).to_numpy()
        values = {"MAE": np.abs(errors).mean(), "RMSE": np.sqrt(np.square(errors).mean())}
        frame = harness.record(args, "forecasting_shops", label, values)
        harness.write_table(args, "forecasting_shops", frame.rename_axis("forecaster"))
    quantiles = model.predict_quantiles(X=future, alpha=list(LEVELS))
    report_coverage(args, name, inside(test, quantiles).mean(0))


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--skip-peers", action="store_true", help="keep their recorded scores")
    args = parser.parse_args()
    jobs = dict.fromkeys(data.ETT_STEPS_A_DAY, ett) | dict.fromkeys(DYNAMICS, dynamics)
    jobs |= dict.fromkeys(SHORT, short) | {"shops": shops}
    for name in harness.chosen(jobs, args):
        jobs[name](args, name)


if __name__ == "__main__":
    main()
