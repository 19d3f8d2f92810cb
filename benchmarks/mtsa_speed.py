"""MTSA-SNN's speed: a training step against a plain snnTorch loop, and a large default fit.

Rows: step, step_no_memory, step_cuda (skipped without a GPU) and fit_100000.
"""

import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch

from benchmarks import harness, heartbeats
from sktime_snp.classification import MTSASNNClassifier
from sktime_snp.snn import MTSASNN, MultiStepLIF, training

STEPS, BATCH, CASES = 200, 64, 100_000


def step_times(device, memory):
    """Milliseconds for a step of the heartbeat network; only the neurons' back end differs."""
    rng = np.random.default_rng(0)
    batch = {
        "series": rng.normal(size=(BATCH, 1, 360)),
        "target": rng.integers(5, size=BATCH),
        "weight": np.ones(1, np.float32),
    }
    options = training.Options("cross_entropy", STEPS, 3e-3, device)

    def milliseconds(backend):
        network = MTSASNN(1, 360, 5, memory=memory)
        for layer in network.modules():
            if isinstance(layer, MultiStepLIF):
                layer.backend = backend
        _, seconds = harness.timed(
            lambda: training.train(network, lambda: batch, list, options, 0), 2
        )
        return 1000 * seconds / STEPS

    ours, loop = milliseconds("auto"), milliseconds("snntorch")
    return {"step (ms)": ours, "with a Leaky loop (ms)": loop, "times faster": loop / ours}


def fit_cost(data):
    """On heartbeats of 360 samples. The peak includes the data and its loading."""
    X, y, _ = (
        np.concatenate(parts)[:CASES] for parts in zip(*heartbeats.random_split(data), strict=True)
    )
    _, seconds = harness.timed(lambda: MTSASNNClassifier(random_state=0).fit(X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"default fit (s)": seconds, "peak memory (GB)": peak}


def measure(row, data):
    torch.set_num_threads(harness.THREADS)
    if row.startswith("step"):
        return step_times("cuda" if row == "step_cuda" else "cpu", row != "step_no_memory")
    return fit_cost(data)


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    rows = ["step", "step_no_memory", *["step_cuda"] * torch.cuda.is_available(), f"fit_{CASES}"]
    # A new process for each row, so that its peak memory is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in harness.chosen(rows, args):
            values = pool.submit(measure, row, args.data).result()
            table = harness.record(args, "mtsa_speed", row, values)
            harness.write_table(args, "mtsa_speed", table, digits=3)
