"""Microseconds a step of NSNPReservoir.run on one long series, beside Reservoir.run."""

from functools import partial

import numpy as np
from reservoirpy.nodes import Reservoir

from benchmarks.harness import options, record, timed, write_table
from sktime_snp.nodes import NSNPReservoir

STEPS = 10_000

if __name__ == "__main__":
    args = options(__doc__).parse_args()
    x = np.random.default_rng(0).normal(size=(STEPS, 1))
    for units, connectivity in ((100, 0.1), (1000, 0.1), (1000, 0.01), (500, 1.0)):
        row = {}
        for node in (NSNPReservoir, Reservoir):
            run = partial(node(units, sr=0.99, rc_connectivity=connectivity, seed=0).run, x)
            row[node.__name__] = 1e6 * timed(run, 4)[1] / STEPS
        row["times faster"] = row["Reservoir"] / row["NSNPReservoir"]
        frame = record(args, "node_speed", f"{units} units, connectivity {connectivity}", row)
    print(write_table(args, "node_speed", frame, digits=3))
