"""Plots of the reservoir models."""

import copy
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from reservoirpy import Model, Node

from sktime_snp._adapters.calls import ClassifierCalls
from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.multisnp.bank import Bank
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
from sktime_snp.plotting.occlusion import occlusion_evidence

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
        series = pipeline.scaler(cases.pack(np.arange(1)))[0]
        if isinstance(pipeline.encoder, Bank):
            states = pipeline.encoder.states(series, 0).swapaxes(1, 2).reshape(series.shape[1], -1)
        else:
            node = model.reservoir_
            states = run_series(node.weights(), series.T, np.zeros(node.units))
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
    """Shade the stretches of the one case `x` that drove a fitted classifier's prediction.

    Red stretches speak for the predicted class, and blue ones against it: the shade is the fall in
    its log odds when the stretch is replaced by a straight line. The values are
    ``ax.images[0].get_array()[0]``. It suits MultiSNP, and works for our other classifiers.
    """
    check_model(classifier, isinstance(classifier, ClassifierCalls), "a classifier")
    if len(classifier.classes_) < 2:
        raise ValueError("The classifier was fitted on one class, so nothing drives its answer.")
    case = as_case(classifier, x)
    predict = partial(classifier.model_.predict, n_jobs=getattr(classifier, "n_jobs", 1))
    predicted, evidence = occlusion_evidence(predict, case)
    ax = axes_or_new(ax)
    ax.set_prop_cycle(color=colormaps["gray"](np.linspace(0, 0.5, len(case))))
    ax.plot(case.T, linewidth=1)
    extent = (-0.5, len(evidence) - 0.5, *ax.get_ylim())
    shading = draw_signed(ax, evidence[None], extent=extent, alpha=0.6)
    ax.figure.colorbar(shading, ax=ax, label="evidence (log odds)")
    ax.set_xlabel("time step")
    ax.set_title(f"Evidence for {classifier.classes_[predicted]}", parse_math=False, usetex=False)
    return ax


def _pipeline(model: Any, kind: str) -> Pipeline:
    check_model(model, isinstance(getattr(model, "model_", None), Pipeline), kind)
    return model.model_


def _time_major(x: Any) -> np.ndarray:
    return np.asarray(x, float).reshape(len(x), -1)
