"""The README's picture of accuracy against time, from the rows of ``multisnp_speed``."""

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.ticker import LogLocator

from benchmarks.harness import THREADS, geometric_mean, options


def draw(points, title):
    """Plot {label: (seconds, score)}, with our models in colour."""
    _, ax = plt.subplots(figsize=(7, 2.8), layout="constrained")
    for label, point in points.items():
        colour = "crimson" if "SNP" in label else "dimgray"
        ax.scatter(*point, color=colour, s=60)
        shift = 0, -16 if "features" in label else 8  # clear of the point beside it
        ax.annotate(label, point, shift, textcoords="offset points", ha="center", color=colour)
    ax.set_xscale("log")
    ax.set_title(title, fontsize="medium")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.margins(0.24)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


if __name__ == "__main__":
    args = options(__doc__).parse_args()
    frame = pd.read_csv(args.out / "multisnp_speed.csv", index_col=0)
    points = {
        model.replace(" 10,000", ", 10,000 features"): (
            geometric_mean(frame.dropna()[model]),
            100 * frame[f"{model} accuracy"].mean(),
        )
        for model in frame
        if not model.endswith("accuracy")
    }
    ax = draw(points, f"{len(frame)} UCR and UEA sets, on {THREADS} threads")
    ax.set_xlabel(f"seconds to fit and predict (geometric mean of {len(frame.dropna())} sets)")
    ax.set_ylabel("mean accuracy (%)")
    ax.figure.savefig(args.out / "accuracy_against_time.png", dpi=120)
