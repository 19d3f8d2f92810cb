"""One cell of the timing matrix, run in a process of its own by ``benchmarks.scale``."""

import contextlib
import io
import json
import resource
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np

THREADS = 2


def generate(cases, channels, steps, classes, seed):
    """Noisy waves whose frequency gives the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(cases) % classes
    X = rng.standard_normal((cases, channels, steps), np.float32)
    frequencies = 0.3 + np.linspace(0, min(0.02 * classes, 2.5), classes)
    for case, label in zip(X, y, strict=True):
        case += np.sin(frequencies[label] * np.arange(steps) + rng.uniform(0, 7, (channels, 1)))
    return X, y


def classifier(name, interface, X, y, X_test, y_test):
    module = import_module(
        "sktime_snp.aeon" if interface == "aeon" else "sktime_snp.classification"
    )
    model = getattr(module, name)(random_state=0)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=THREADS)
    return lambda: model.fit(X, y).score(X_test, y_test), lambda: model.predict(X_test[:1])


def forecaster(name, interface, X, y, X_test, y_test):
    """12 steps ahead; the cases are a panel, which aeon's interface does not take."""
    import pandas as pd

    if interface == "aeon":
        model, series = getattr(import_module("sktime_snp.aeon"), name)(random_state=0), X[0]
        return lambda: model.series_to_series_forecast(series, 12), lambda: model.predict(series)
    model = getattr(import_module("sktime_snp.forecasting"), name)(random_state=0)
    index = pd.MultiIndex.from_product([range(len(X)), range(X.shape[2])])
    panel = pd.DataFrame(X.swapaxes(1, 2).reshape(len(index), -1), index)
    panel = panel.droplevel(0) if len(X) == 1 else panel
    return lambda: model.fit(panel, fh=range(1, 13)).predict(), model.predict


def node(name, interface, X, y, X_test, y_test):
    """The node alone: readouts are reservoirpy's. Only each series' last row is kept."""
    from sktime_snp.nodes import NSNPReservoir, SpikeStatistics

    series = X.swapaxes(1, 2)
    runner = NSNPReservoir(100, seed=0) if name == "NSNPReservoir" else SpikeStatistics(seed=0)

    def run():
        if name == "SpikeStatistics":
            runner.calibrate(series)
        for case in series:
            runner.run(case)

    return run, lambda: runner.run(series[0])


def command_line(name, interface, X, y, X_test, y_test):
    from sktime_snp.__main__ import main

    folder = tempfile.TemporaryDirectory()
    paths = [str(Path(folder.name, f"{split}.ts")) for split in ("TRAIN", "TEST")]
    header = f"@problemName x\n@timeStamps false\n@univariate {X.shape[1] == 1}\n@classLabel true "
    for path, cases, labels in zip(paths, (X, X_test), (y, y_test), strict=True):
        with open(path, "w") as file:
            print(header + " ".join(map(str, set(y))), "@data", sep="\n", file=file)
            for case, label in zip(cases, labels, strict=True):
                channels = (",".join(f"{v:.3f}" for v in row) for row in case.tolist())
                print(*channels, label, sep=":", file=file)

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(paths) == 0, folder

    return run, None


def seconds(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def measure(name, interface, shape):
    kinds = {"reservoirpy": node, "command line": command_line}
    build = kinds.get(interface, forecaster if name.endswith("Forecaster") else classifier)
    small = generate(10, 1, 128, 2, 0) * 2
    importing, (run, predict_one) = seconds(lambda: build(name, interface, *small))
    cold = importing + seconds(run)[0]
    single = predict_one and min(seconds(predict_one)[0] for _ in range(5))
    test_shape = (min(shape[0], 2000), *shape[1:])
    run, _ = build(name, interface, *generate(*shape, 0), *generate(*test_shape, 1))
    elapsed, result = seconds(run)
    return {
        "seconds": elapsed,
        "GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "accuracy": result if isinstance(result, float) else None,
        "cold start": cold,
        "single case": single,
    }


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
