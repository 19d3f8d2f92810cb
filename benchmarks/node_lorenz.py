"""Closed-loop generation of the Lorenz system by NSNPReservoir and by Reservoir, of 300 units.

Both get the same random search, on 3 seeds and stretches of the trajectory. The best settings are
then scored on 10 other seeds and later stretches.
"""

import warnings

import numpy as np
from reservoirpy import mat_gen
from reservoirpy.datasets import lorenz
from reservoirpy.nodes import Reservoir, Ridge
from scipy.linalg import LinAlgWarning

from benchmarks.harness import chosen, options, record, write_table
from sktime_snp.nodes import NSNPReservoir

UNITS, TRIALS, TUNING_SEEDS, SCORED_SEEDS = 300, 60, range(3), range(13, 23)
STEP, LYAPUNOV_EXPONENT = 0.02, 0.9056
TRAINING_STEPS, LONGEST, LONG_RUN = 5000, 1000, 5000
#: A forecast is valid until its root mean square error, in standard deviations, passes this.
TOLERANCE = 0.4


def trajectory():
    """The solver's default tolerance would add noise, which ends every forecast early."""
    x = lorenz(33_000, h=STEP, rtol=1e-10, atol=1e-10, method="DOP853")[500:]
    return (x - x.mean(0)) / x.std(0)


def draw_settings(rng):
    """`rate` is Reservoir's leak rate, and 1 - alpha for NSNPReservoir."""
    ranges = {"rate": (0.1, 1), "sr": (0.1, 1.5), "input_scaling": (0.02, 0.5), "bias": (0.3, 2)}
    ranges["ridge"] = 1e-12, 1e-7
    settings = {k: float(f"{np.exp(rng.uniform(*np.log(r))):.2g}") for k, r in ranges.items()}
    return settings | {"W": str(rng.choice(["default", "orthogonal"]))}


def build(node, seed, rate, bias, ridge, W, **shared):
    own = {"lr": rate} if node is Reservoir else {"alpha": 1 - rate, "beta": rate}
    shared |= {"bias": mat_gen.uniform(low=-bias, high=bias), "input_connectivity": 1.0}
    if W == "orthogonal":
        shared["W"] = mat_gen.orthogonal
    return node(UNITS, seed=seed, **own, **shared), Ridge(ridge)


def generate(node, settings, seed, x, steps):
    """Train on this seed's stretch of `x`, then yield each generated step and the true one."""
    x, (reservoir, readout) = x[1000 * seed :], build(node, seed, **settings)
    readout.fit(reservoir.run(x[:TRAINING_STEPS]), x[1 : TRAINING_STEPS + 1], warmup=200)
    value = x[TRAINING_STEPS]
    for truth in x[TRAINING_STEPS + 1 :][:steps]:
        value = readout.step(reservoir.step(value))
        yield value, truth


def valid_time(node, settings, seed, x):
    """In Lyapunov times."""
    pairs = generate(node, settings, seed, x, LONGEST)
    errors = (np.sqrt(np.mean((value - truth) ** 2)) for value, truth in pairs)
    steps = next((step for step, error in enumerate(errors) if error > TOLERANCE), LONGEST)
    return steps * STEP * LYAPUNOV_EXPONENT


def stays(node, settings, seed, x):
    """Whether a long run keeps within the attractor's range, and keeps its spread."""
    run = np.array([value for value, _ in generate(node, settings, seed, x, LONG_RUN)])
    spread = run[LONG_RUN // 2 :].std(0)
    return bool(abs(run).max() < 1.2 * abs(x).max() and abs(spread - 1).max() < 0.2)


def measure(node, x):
    rng = np.random.default_rng(0)
    best = max(
        (draw_settings(rng) for _ in range(TRIALS)),
        key=lambda each: np.mean([valid_time(node, each, seed, x) for seed in TUNING_SEEDS]),
    )
    times = [valid_time(node, best, seed, x) for seed in SCORED_SEEDS]
    return {
        "median valid time": np.median(times),
        "least": min(times),
        "most": max(times),
        "seeds on the attractor": sum(stays(node, best, seed, x) for seed in SCORED_SEEDS),
        **best,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", LinAlgWarning)  # the search tries penalties that are too small
    args, x = options(__doc__).parse_args(), trajectory()
    nodes = {node.__name__: node for node in (NSNPReservoir, Reservoir)}
    for name in chosen(nodes, args):
        frame = record(args, "node_lorenz", name, measure(nodes[name], x))
    print(write_table(args, "node_lorenz", frame, digits=3))
