"""MTSA-SNN's speed: a training step against a plain snnTorch loop, and the longest default fits.

Rows: step, step_cuda (skipped without a GPU), ETTm1-720 and MITBIH.
"""

import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from benchmarks import forecast_data, harness, heartbeats
from sktime_snp.classification import MTSASNNClassifier
from sktime_snp.forecasting import MTSASNNForecaster
from sktime_snp.snn import MTSASNN, MultiStepLIF, training

STEPS, BATCH = 500, 64


def step_times(device):
    """Milliseconds for a step of the heartbeat network; only the neurons' back end differs."""
    rng = np.random.default_rng(0)
    batch = {
        "series": rng.normal(size=(BATCH, 1, 360)),
        "target": rng.integers(5, size=BATCH),
        "weight": np.ones(1, np.float32),
    }
    options = training.Options("cross_entropy", STEPS, 3e-3, device)

    def milliseconds(backend):
        network = MTSASNN(1, 360, 5)
        for layer in network.modules():
            if isinstance(layer, MultiStepLIF):
                layer.backend = backend
        _, seconds = harness.timed(
            lambda: training.train(network, lambda: batch, list, options, 0), 2
        )
        return 1000 * seconds / STEPS

    ours, loop = milliseconds("auto"), milliseconds("snntorch")
    return {"step (ms)": ours, "with a Leaky loop (ms)": loop, "times faster": loop / ours}


def fit_cost(row, data):
    if row == "MITBIH":
        train, _ = heartbeats.random_split(data)
        _, seconds = harness.timed(lambda: MTSASNNClassifier(random_state=0).fit(train.X, train.y))
    else:
        split, model = forecast_data.load(data, "ETTm1"), MTSASNNForecaster(random_state=0)
        _, seconds = harness.timed(lambda: forecast_data.fit_on(model, split, 720))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"default fit (s)": seconds, "peak memory (GB)": peak}


def measure(row, data):
    torch.set_num_threads(harness.THREADS)
    if row.startswith("step"):
        return step_times("cuda" if row == "step_cuda" else "cpu")
    return fit_cost(row, data)


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    rows = ["step", *["step_cuda"] * torch.cuda.is_available(), "ETTm1-720", "MITBIH"]
    # A new process for each row, so that its peak memory is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in harness.chosen(rows, args):
            values = pool.submit(measure, row, args.data).result()
            table = harness.record(args, "mtsa_speed", row, values)
            harness.write_table(args, "mtsa_speed", table, digits=3)
