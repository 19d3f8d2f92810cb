"""Latency, the adapters' cost, thread scaling, cold start, Ctrl-C and memory over refits."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import psutil
from aeon.classification.convolution_based import MiniRocketClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import THREADS, chosen, options, record, timed, write_table
from benchmarks.scale_cell import generate
from sktime_snp import aeon, classification, forecasting
from sktime_snp._core.collection.cases import Cases
from sktime_snp._models.collection.tasks import Labels

X, Y = generate(1000, 1, 150, 5, seed=0)
TOOLKITS = {"sktime": classification, "aeon": aeon}
RESERVOIR_MODELS = ("MultiSNPClassifier", "RCRMSSNPClassifier", "RCSNPClassifier")

FIRST_FIT = """
import time
from sktime.datasets import load_gunpoint
from sktime_snp.classification import MultiSNPClassifier
X, y = load_gunpoint("train", return_type="numpy3D")
start = time.perf_counter()
MultiSNPClassifier().fit(X, y)
print(time.perf_counter() - start)
"""
KERNEL = """
from benchmarks.overheads import *
model = aeon.MultiSNPClassifier(random_state=0).fit(X[:50], Y[:50])
print(timed(lambda: model.predict(X), 3)[1])
"""


def in_new_process(script, **environment):
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | environment))


def latency():
    models = {
        f"MultiSNP 10,000, {name}": kit.MultiSNPClassifier(10_000) for name, kit in TOOLKITS.items()
    }
    for label, model in (models | {"MiniRocket, aeon": MiniRocketClassifier()}).items():
        predict = partial(model.fit(X[:100], Y[:100]).predict, X[:1])
        yield (
            f"ms to predict one case: {label}",
            1000 * np.median([timed(predict)[1] for _ in range(99)]),
        )


def adapters():
    for name, parameters in {
        "MultiSNPClassifier": {"n_features": 10_000},
        "RCSNPClassifier": {},
    }.items():
        least = timed(partial(fit_and_predict_bare, getattr(aeon, name)(**parameters)), 5)[1]
        for toolkit, kit in TOOLKITS.items():
            seconds = timed(partial(fit_and_predict, getattr(kit, name)(**parameters)), 5)[1]
            yield f"% above the bare model: {name}, {toolkit}", 100 * (seconds / least - 1)


def fit_and_predict(model):
    return model.fit(X, Y).predict(X)


def fit_and_predict_bare(model):
    pipeline, _ = model._fit_model(Cases(X), Labels(Y, np.arange(5), None), False)
    return pipeline.decide(Cases(X), 1).argmax(axis=1)


def threads():
    for name in RESERVOIR_MODELS:
        seconds = []
        for n_jobs in (1, THREADS):
            model = getattr(aeon, name)(n_jobs=n_jobs, random_state=0).fit(X[:50], Y[:50])
            with threadpool_limits(1):
                seconds.append(timed(partial(model.predict, X), 3)[1])
        yield f"speed-up of 2 threads: {name}.predict", seconds[0] / seconds[1]


def processors():
    # Numba would keep this machine's own features beside another processor's name.
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    yield "s for MultiSNP to predict 1,000 cases on 1 thread: native", in_new_process(KERNEL)
    yield "s for MultiSNP to predict 1,000 cases on 1 thread: AVX2", in_new_process(KERNEL, **avx2)


def start():
    times = [in_new_process(FIRST_FIT) for _ in range(2)]
    yield "s for a process's first MultiSNP fit, on GunPoint", times[-1]


def interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    data, delays = generate(30_000, 1, 128, 5, seed=0), (2.0, 5.0)
    for name in (*RESERVOIR_MODELS[:2], "MTSASNNClassifier"):
        waits = []
        for delay in delays:
            began = time.perf_counter()
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                while True:
                    getattr(aeon, name)().fit(*data)
            except KeyboardInterrupt:
                waits.append(time.perf_counter() - began - delay)
        yield f"s until Ctrl-C stops a fit: {name}", max(waits)


def refits():
    series = np.sin(np.arange(600) / 4) ** 3
    fits = {name: partial(getattr(aeon, name)().fit, X[:50], Y[:50]) for name in RESERVOIR_MODELS}
    fits["MTSASNNClassifier"] = partial(aeon.MTSASNNClassifier(max_iter=5).fit, X[:50], Y[:50])
    fits["NSNPForecaster"] = partial(forecasting.NSNPForecaster().fit, series, fh=[6])
    network = forecasting.MTSASNNForecaster(max_iter=5, linear_path=False)
    fits["MTSASNNForecaster"] = partial(network.fit, series, fh=[6])
    for name, fit in fits.items():
        sizes = []
        for count in (5, 55):
            timed(fit, count)
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss)
        yield f"% more memory at refit 60 than at refit 5: {name}", 100 * (sizes[1] / sizes[0] - 1)


if __name__ == "__main__":
    args = options(__doc__).parse_args()
    parts = {
        part.__name__: part
        for part in (refits, latency, adapters, threads, processors, start, interrupts)
    }
    for part in chosen(parts, args):
        for label, value in parts[part]():
            frame = record(args, "overheads", label, {"measured": value})
    print(write_table(args, "overheads", frame, digits=3))
