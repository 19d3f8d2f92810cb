"""What held-out errors decide: the blend of two paths, and forecast quantiles."""

import numpy as np
from scipy import special

from sktime_snp._core.forecast.experts.linear_path import across_steps

NORMAL_SCORES = np.linspace(-3.5, 3.5, 57)  # the levels at which quantiles are kept
FEW_COLUMNS = 16  # up to this many, columns are treated as different in kind
N_BLOCKS = 8
#: Held-out errors also chose the model, so they flatter it by about this many errors' worth.
WIDEN = 8.0
#: With this many independent errors, their own distribution counts as much as Student's t.
TRUST = 50


def blend_shares(
    errors: np.ndarray,
    gaps: np.ndarray,
    blocks: np.ndarray,
    columns: np.ndarray,
    n_columns: int,
    evidence: float,
) -> np.ndarray:
    """Return the nonlinear path's share, of shape (horizon, columns).

    `errors` is the truth less the linear forecast, and `gaps` the nonlinear forecast less the
    linear one. The least-squares share is kept only as far as it is steady over blocks of time,
    and so is a column's departure from it. It must also gain enough: at step h, the log of the
    ratio of errors must exceed h / `evidence`, as forecasts that overlap share their luck.
    """
    horizon = errors.shape[1]
    known = ~np.isnan(errors + gaps)
    errors, gaps = np.where(known, errors, 0.0), np.where(known, gaps, 0.0)
    bands = np.unique(np.append(0, horizon // 4 ** np.arange(1, 4)))
    middles = (bands + np.append(bands[1:], horizon) - 1) / 2
    groups = n_columns if n_columns <= FEW_COLUMNS else 1
    gain, size, loss = np.zeros((3, N_BLOCKS, groups, len(bands)))
    for total, terms in ((gain, errors * gaps), (size, gaps**2), (loss, errors**2)):
        np.add.at(total, (blocks, columns % groups), np.add.reduceat(terms, bands, axis=1))
    common = np.clip(_steady_ratio(gain.sum(1), size.sum(1), 2.0), 0, 1)
    shares = np.clip(common + _steady_ratio(gain - common * size, size, 4.0), 0, 1)
    saved = (2 * shares * gain - shares**2 * size).sum((0, 1)) / (loss.sum((0, 1)) + 1e-100)
    support = -np.log1p(-np.clip(saved, 1e-12, 1 - 1e-12)) * evidence / (middles + 1)
    shares = across_steps(shares * np.maximum(1 - support**-4.0, 0), middles, horizon).T
    return np.array(np.broadcast_to(shares, (horizon, n_columns)))


def _steady_ratio(gain: np.ndarray, size: np.ndarray, errors: float) -> np.ndarray:
    """Return sum(gain) / sum(size), shrunk to 0 within so many standard errors."""
    blocks = (size > 0).sum(0)
    total = np.maximum(size.sum(0), 1e-100)
    ratio = gain.sum(0) / total
    variance = np.square((gain - ratio * size) / total).sum(0)
    variance *= blocks / np.maximum(blocks - 1, 1)
    doubt = errors**2 * variance / np.maximum(ratio**2, 1e-100)
    return ratio * np.maximum(1 - doubt, 0) * (blocks >= 3)


def error_quantiles(errors: np.ndarray, n_examples: int) -> np.ndarray:
    """Return each step's error quantiles at `NORMAL_SCORES`.

    `errors` is a sample, (examples, horizon), of `n_examples` held-out errors in units of the
    spread. Few errors give a Student's t of their size, and many give their own distribution.
    """
    horizon = errors.shape[1]
    counts = (~np.isnan(errors)).sum(0)
    steps, seen = np.arange(1, horizon + 1), counts > 0
    if not seen.any():  # nothing to go by but a random walk
        return np.sqrt(steps)[:, None] * 1.5 * NORMAL_SCORES
    sizes = np.sqrt(np.nansum(errors**2, axis=0)[seen] / counts[seen])
    independent = counts * n_examples / len(errors) / np.sqrt(steps)
    trust = (independent / (independent + TRUST))[:, None]
    levels = special.ndtr(NORMAL_SCORES)
    freedom = np.maximum(independent, 3)[:, None]
    # With few errors, a far step may have been easier than a near one by luck.
    sizes = np.maximum.accumulate(np.interp(steps, steps[seen], sizes))
    student = sizes[:, None] * special.stdtrit(freedom, levels)
    student *= np.sqrt(1 + WIDEN / freedom)
    observed = student.copy()
    observed[seen] = np.nanquantile(errors[:, seen], levels, axis=0, method="weibull").T
    return trust * observed + (1 - trust) * student


def quantiles_at(table: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Read quantiles, (horizon, levels), from a table made by `error_quantiles`."""
    scores = special.ndtri(np.clip(levels, 1e-12, 1 - 1e-12))
    place = (scores - NORMAL_SCORES[0]) / (NORMAL_SCORES[1] - NORMAL_SCORES[0])
    below = np.clip(place.astype(int), 0, len(NORMAL_SCORES) - 2)
    return table[:, below] + (place - below) * (table[:, below + 1] - table[:, below])
