"""The linear effects of covariates in format 1, for series that such a model has not seen.

This is a regression with autocorrelated errors. Each column of each series departs from the saved
shared coefficients as far as its own data supports.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

_PENALTIES = np.logspace(-8, 6, 29)


def lagged(x: np.ndarray, lags: int) -> np.ndarray:
    """Return the features beside their earlier values."""
    steps = np.arange(len(x))
    # Scaling the earlier values down penalises their coefficients more.
    return np.hstack([x[np.maximum(steps - k, 0)] / (1 + k) for k in range(lags)])


def fit_effects(
    series: Sequence[np.ndarray],
    exog: Sequence[np.ndarray],
    lags: int,
    shared: np.ndarray,
) -> np.ndarray:
    """Return coefficients of shape (series, features, columns).

    The regression runs on changes, then again after whitening by the autoregression of
    its residuals (Cochrane-Orcutt).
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
        explained = (grams @ shared)[..., None]
        left = squares - shared @ (2 * crosses - explained)
        departures = _ridge(grams, moves * (crosses - explained), left * moves[:, 0], counts)
        own = moves * (shared[:, None] + departures)
    return own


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
