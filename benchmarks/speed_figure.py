"""The README's picture of accuracy against time, from the rows of ``multisnp_speed``."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.ticker import LogLocator

from benchmarks.harness import THREADS, geometric_mean, options

if __name__ == "__main__":
    args = options(__doc__).parse_args()
    frame = pd.read_csv(args.out / "multisnp_speed.csv", index_col=0)
    figure, ax = plt.subplots(figsize=(7, 3.1), layout="constrained")
    for model in (column for column in frame if not column.endswith("accuracy")):
        point = geometric_mean(frame.dropna()[model]), 100 * frame[f"{model} accuracy"].mean()
        colour = "crimson" if model.startswith("MultiSNP") else "dimgray"
        ax.scatter(*point, color=colour, s=60)
        label = model.replace(" 10,000", ", 10,000 features")
        ax.annotate(label, point, (0, 8), textcoords="offset points", ha="center", color=colour)
    ax.set(xscale="log", ylabel="mean accuracy (%)")
    ax.set_title(f"{len(frame)} UCR and UEA sets, on {THREADS} threads", fontsize="medium")
    ax.set_xlabel(f"seconds to fit and predict (geometric mean of {len(frame.dropna())} sets)")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.margins(0.24)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.out / "accuracy_against_time.png", dpi=120)
