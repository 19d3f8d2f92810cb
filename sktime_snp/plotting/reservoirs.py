"""Plots of the reservoir models."""

import copy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from reservoirpy import Model, Node

from sktime_snp._adapters.calls import ClassifierCalls
from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.multisnp.bank import Bank
from sktime_snp._core.multisnp.encoder import MultiSNPEncoder
from sktime_snp._core.nsnp.dynamics import run_series
from sktime_snp._core.nsnp.representations import main_directions
from sktime_snp._models.collection.pipeline import Pipeline
from sktime_snp.nodes import NSNPReservoir
from sktime_snp.plotting.common import (
    add_legend,
    as_case,
    as_cases,
    axes_or_new,
    check_model,
    draw_signed,
)

MARKERS = "os^Dv<>PX*"
#: More labels than this would hide the picture.
MAX_LEGEND = 20


def plot_states(model: Any, x: Any, *, n_neurons: int = 8, ax: Axes | None = None) -> Axes:
    """Draw the states of the first `n_neurons` neurons of `model` on the one case `x`.

    `model` is an `NSNPReservoir`, which runs on from its current state and is left unchanged, or
    a fitted reservoir estimator of collections. For MultiSNP these are neurons of its first group.
    """
    if isinstance(model, NSNPReservoir):
        states = copy.deepcopy(model).run(_time_major(x))
    else:
        pipeline = _pipeline(model, "an NSNPReservoir or a reservoir model of collections")
        cases = Cases([as_case(model, x)])
        pipeline.scaler.check(cases)
        series, encoder = pipeline.scaler(cases.pack(np.arange(1))), pipeline.encoder
        bank = encoder.bank if isinstance(encoder, MultiSNPEncoder) else encoder
        if isinstance(bank, Bank):
            states = bank.states(bank.inputs(series, 0), 0).swapaxes(1, 2)
            states = states.reshape(len(states), -1)
        else:
            node = model.reservoir_
            states = run_series(node.weights(), series[0].T, np.zeros(node.units))
    ax = axes_or_new(ax)
    ax.plot(states[:, :n_neurons], linewidth=1)
    ax.set(xlabel="time step", ylabel="state", title="Reservoir states")
    return ax


def plot_representations(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Map the cases `X` by the two main components of their features, coloured by `y`.

    `model` is a fitted reservoir estimator of collections, or a node or reservoirpy model whose
    last output represents a series. `y` holds labels, or float targets.
    """
    if isinstance(model, Node | Model):
        features = np.array([rows[-1] for rows in copy.deepcopy(model).run([*map(_time_major, X)])])
    else:
        pipeline = _pipeline(model, "a node or a reservoir model of collections")
        features = pipeline.transform(as_cases(model, X), model.n_jobs)
    labels = np.zeros(len(features), int) if y is None else np.asarray(y)
    if labels.shape != (len(features),):
        raise ValueError(f"y must have one value for each of {len(features)} cases.")
    centred = features - features.mean(axis=0)
    first, second = main_directions(centred, 2, np.random.default_rng(0)) @ centred.T
    ax, classes = axes_or_new(ax, height=4.5), np.unique(labels)
    if labels.dtype.kind == "f" and len(classes) > MAX_LEGEND:
        ax.figure.colorbar(ax.scatter(first, second, c=labels, s=18), ax=ax, label="target")
    else:
        groups = [
            ax.scatter(
                first[labels == label],
                second[labels == label],
                s=18,
                marker=MARKERS[k // 10 % len(MARKERS)],
            )
            for k, label in enumerate(classes)
        ]
        if y is not None and len(classes) <= MAX_LEGEND:
            add_legend(ax, groups, classes.tolist())
    ax.set(xlabel="first component", ylabel="second component", title="Representations")
    return ax


def plot_evidence(classifier: Any, x: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each channel of the one case `x` in a row, shaded by the classifier's `evidence`.

    Red speaks for the predicted class, and blue against it. Each channel is scaled to fill its
    row. The values (channel, time) are ``ax.images[0].get_array()``.
    """
    check_model(classifier, isinstance(classifier, ClassifierCalls), "a classifier")
    case = as_case(classifier, x)
    evidence, (n_channels, length) = classifier._evidence(case), case.shape
    ax = axes_or_new(ax, height=float(np.clip(1.2 + 0.45 * n_channels, 3.2, 30)))
    shading = draw_signed(ax, evidence, origin="upper", alpha=0.7)
    low, high = np.fmin.reduce(case, axis=1), np.fmax.reduce(case, axis=1)
    heights = (case.T - (low + high) / 2) / np.where(high > low, high - low, 1)
    ax.plot(np.arange(n_channels) - 0.8 * heights, color="black", linewidth=0.8)
    ax.hlines(np.arange(1, n_channels) - 0.5, -0.5, length - 0.5, color="gray", linewidth=0.5)
    names = getattr(classifier, "_channel_names", None) or range(n_channels)
    as_typed: dict[str, Any] = {"parse_math": False, "usetex": False}
    ax.set_yticks(range(n_channels), [str(name) for name in names], **as_typed)
    ax.figure.colorbar(shading, ax=ax, label="evidence (log odds)")
    ax.set(xlabel="time step", ylabel="channel")
    predicted = classifier._probabilities(classifier.model_, Cases([case])).argmax()
    ax.set_title(f"Evidence for {classifier.classes_[predicted]}", **as_typed)
    return ax


def _pipeline(model: Any, kind: str) -> Pipeline:
    check_model(model, isinstance(getattr(model, "model_", None), Pipeline), kind)
    return model.model_


def _time_major(x: Any) -> np.ndarray:
    return np.asarray(x, float).reshape(len(x), -1)
