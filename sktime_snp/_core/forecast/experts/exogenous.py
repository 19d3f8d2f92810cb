"""The linear effect of exogenous data, which the forecasters remove and put back.

This is a regression with autocorrelated errors. One set of coefficients is shared, and
each column of each series departs from it as far as its own data supports.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

MAX_FEATURES = 256
_LAGS = 3
_PENALTIES = np.logspace(-8, 6, 29)


class ExogScales(TypedDict):
    """Training statistics of each exogenous feature, and the number of lags used."""

    centre: np.ndarray
    scale: np.ndarray
    usual: np.ndarray  # the bounds of the central 95%, standardised
    lags: int


def measure_exog(exog: Sequence[np.ndarray]) -> ExogScales:
    """Measure the features over all series together."""
    table = pd.DataFrame(np.vstack(exog))
    centre = table.mean().fillna(0.0).to_numpy()
    varies = table.max() > table.min()
    # A feature that never varied has no known effect, whatever it does later.
    scale = table.std(ddof=0).where(varies, np.inf).to_numpy()
    usual = (table.quantile([0.025, 0.975]).to_numpy() - centre) / scale
    n_steps, n_features = table.shape
    lagged = n_features <= 32 and n_steps >= 40 * _LAGS * n_features
    return ExogScales(centre=centre, scale=scale, usual=usual, lags=_LAGS if lagged else 1)


def standardise_exog(x: np.ndarray, scales: ExogScales, length: int) -> np.ndarray:
    """Return `length` standardised rows, with each gap holding the value before it."""
    padded = np.full((length + 1, x.shape[1]), np.nan)
    padded[0] = 0.0
    padded[1 : len(x) + 1] = (x[:length] - scales["centre"]) / scales["scale"]
    rows = np.where(np.isnan(padded), 0, np.arange(length + 1)[:, None])
    return np.take_along_axis(padded, np.maximum.accumulate(rows), axis=0)[1:]


def rare_steps(x: np.ndarray, scales: ExogScales) -> np.ndarray:
    """Mark the steps at which some standardised feature is outside its usual range."""
    low, high = scales["usual"]
    return ((x < low) | (x > high)).any(1)


def lagged(x: np.ndarray, lags: int) -> np.ndarray:
    """Return the features beside their earlier values."""
    steps = np.arange(len(x))
    # Scaling the earlier values down penalises their coefficients more.
    return np.hstack([x[np.maximum(steps - k, 0)] / (1 + k) for k in range(lags)])


def fit_effects(
    series: Sequence[np.ndarray],
    exog: Sequence[np.ndarray],
    lags: int,
    shared: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shared coefficients, and those of shape (series, features, columns).

    The regression runs on changes, then again after whitening by the autoregression of
    its residuals (Cochrane-Orcutt). `shared` fixes the shared coefficients.
    """
    changes = [np.diff(y, axis=0) for y in series]
    whitener = np.ones(1)
    own = np.zeros((len(series), exog[0].shape[1] * lags, series[0].shape[1]))

    def residuals(i: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        dx = np.diff(lagged(exog[i][: len(series[i])], lags), axis=0)
        known = ~np.isnan(changes[i])
        rest = np.where(known, changes[i] - dx @ own[i], 0.0)
        rest -= known * rest.sum(0) / np.maximum(known.sum(0), 1)
        return dx - dx.sum(0) / max(len(dx), 1), rest, known

    for second_pass in (False, True):
        if second_pass:
            whitener = _whitener([residuals(i)[1] for i in range(len(series))])
        problems = []
        for i in range(len(series)):
            dx, rest, known = residuals(i)
            dy = rest + dx @ own[i]
            if len(dx):
                dx, dy = (lfilter(whitener, 1.0, a, axis=0) for a in (dx, dy))
            used = known.any(1)
            dx, dy = dx[used], dy[used]
            problems.append((dx.T @ dx, dx.T @ dy, np.square(dy).sum(0), len(dx)))
        grams, crosses, squares, counts = map(np.array, zip(*problems, strict=True))
        moves = (squares > 0)[:, None, :]
        centre = _shared(grams, crosses, squares, counts) if shared is None else shared
        pull = (grams @ centre)[..., None]
        left = squares - centre @ (2 * crosses - pull)
        departures = _ridge(grams, moves * (crosses - pull), left * moves[:, 0], counts)
        own = moves * (centre[:, None] + departures)
    return centre, own


def _shared(
    grams: np.ndarray, crosses: np.ndarray, squares: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    moving = (squares > 0).sum(1)
    gram = np.tensordot(moving, grams, 1)[None]
    cross = crosses.sum((0, 2))[None, :, None]
    total, count = np.array([[squares.sum()]]), np.array([moving @ counts])
    return _ridge(gram, cross, total, count)[0, :, 0]


def _ridge(
    grams: np.ndarray, crosses: np.ndarray, squares: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Solve a stack of ridges with the one penalty that cross-validates best.

    Generalised cross-validation counts each degree of freedom twice here, because the
    plain criterion lets useless features into a short series.
    """
    sizes, basis = np.linalg.eigh(grams)
    sizes = np.maximum(sizes, 0)[..., None]
    projected = basis.transpose(0, 2, 1) @ crosses
    # The penalty that suits long series would let a very short one fit its noise.
    least = np.where(counts < 4 * grams.shape[1], 0.01 * counts, 0.0)[:, None, None]
    best, chosen = np.inf, np.zeros_like(sizes)
    for penalty in _PENALTIES * max(counts.mean(), 1):
        gains = 1 / (sizes + np.maximum(penalty, least))
        explained = (projected**2 * gains * (2 - sizes * gains)).sum()
        free = 1 - 2 * (sizes * gains).sum() / max(counts.sum(), 1)
        score = (max(squares.sum() - explained, 0) + 1e-12 * squares.sum()) / free**2
        if free > 0 and score < best:
            best, chosen = score, gains
    return basis @ (chosen * projected)


def _whitener(residuals: Sequence[np.ndarray]) -> np.ndarray:
    """Return the filter of an autoregression fitted to all residuals (Yule-Walker)."""
    order = min(int(np.median([len(r) for r in residuals])) // 8, 32)
    covariance = np.zeros(order + 1)
    for r in residuals:
        for lag in range(min(order + 1, len(r))):
            covariance[lag] += np.vdot(r[lag:], r[: len(r) - lag])
    if order == 0 or covariance[0] < 1e-20:
        return np.ones(1)
    covariance[0] *= 1.001
    return np.append(1.0, -solve_toeplitz(covariance[:-1], covariance[1:]))
