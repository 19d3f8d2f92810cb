"""A ridge regression that keeps only the features that gain on held-out rows."""

from typing import NamedTuple

import numpy as np

N_FOLDS = 5
HUBER = 1.5


class Folds(NamedTuple):
    """Rows in clusters, within which errors may be correlated. Each cluster is in one fold."""

    cluster: np.ndarray
    fold: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, length: int) -> "Folds":
        """Cluster the rows of all series by `length` times, or fewer to have five in a fold.

        A fold takes five clusters in a run, as a slow covariate would leak between neighbours.
        """
        times, rank = np.unique(time, return_inverse=True)
        cluster = (rank * max(1 / length, 5 * N_FOLDS / max(len(times), 1))).astype(int)
        return cls(cluster, cluster // 5 % N_FOLDS)

    def noise(self, residuals: np.ndarray) -> float:
        """Return the residuals' variance, or that of a cluster's sum per row if it is larger."""
        sums = np.bincount(self.cluster, residuals)
        return max(float(sums @ sums), float(residuals @ residuals), 1e-12) / max(
            int(np.count_nonzero(residuals)), 1
        )

    def evidence(self, residuals: np.ndarray, part: np.ndarray) -> float:
        """Return the fall in squared error that `part` of a prediction brings, in standard errors.

        With r the residuals and d the part, that is ``sum(d^2 + 2 r d)`` over twice the root of the
        sum over clusters of ``sum(r d)^2``. A rare large effect leaves a small r, so it counts.
        """
        sums = np.bincount(self.cluster, residuals * part)
        size = float(part @ part)
        variance = max(float(sums @ sums), size * float(np.mean(residuals**2)), 1e-300)
        return float((size + 2 * sums.sum()) / (2 * np.sqrt(variance)))

    def confirms(self, gains: np.ndarray, n_errors: float = 2.0) -> bool:
        """Whether the sum of some falls in a loss is over `n_errors` standard errors.

        The variance is twice the sum of the squared rises of clusters. By chance that is the usual
        sum of squares, but a rare large gain does not count against itself.
        """
        sums = np.bincount(self.cluster, gains)
        return bool(sums.sum() > n_errors * np.sqrt(2 * np.square(sums.clip(max=0)).sum()))


def min_evidence(n_candidates: int) -> float:
    """Return the `Folds.evidence` that a feature needs: more, the more could pass by chance."""
    return 1.3 + 0.2 * float(np.log(max(n_candidates, 3)))


def huber_weights(residuals: np.ndarray) -> np.ndarray:
    """Return ``min(1, 1.5 / |r|)`` for residuals r in units of their typical size; 0 for NaN."""
    return np.nan_to_num(HUBER / np.maximum(np.abs(residuals), HUBER))


def pinball(errors: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Return the mean quantile loss over the last axis."""
    return np.maximum(levels * errors, (levels - 1) * errors).mean(-1)


def ridge(gram: np.ndarray, cross: np.ndarray, penalties: np.ndarray | float = 0.0) -> np.ndarray:
    return np.linalg.solve(_penalised(gram, penalties), cross)


def moments(design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (design.T @ design).astype(float), (target.astype(design.dtype) @ design).astype(float)


def block_score(gram: np.ndarray, cross: np.ndarray, noise: float) -> float:
    """Return the squares that k columns explain as a z-score: by chance they are chi-squared(k)."""
    return float((cross @ ridge(gram, cross) / noise - len(cross)) / np.sqrt(2 * len(cross)))


def block_penalties(
    gram: np.ndarray, cross: np.ndarray, block: np.ndarray, noise: float
) -> np.ndarray:
    """Return each column's penalty, which is one for each block and infinite for a useless one.

    They maximise the marginal likelihood, by MacKay's (1992) update: the noise's variance times the
    block's degrees of freedom, over its sum of squared coefficients.
    """
    sizes = np.bincount(block, np.diag(gram))[block] / np.bincount(block)[block]
    penalties = np.where(sizes > 1e-9, 0.01 * sizes, np.inf)
    for _ in range(6):
        k = np.flatnonzero(np.isfinite(penalties))
        inverse = np.linalg.inv(_penalised(gram[np.ix_(k, k)], penalties[k]))
        freedom = np.bincount(block[k], 1 - penalties[k] * np.diag(inverse))[block[k]]
        squares = np.bincount(block[k], (inverse @ cross[k]) ** 2)[block[k]]
        penalties[k] = noise * freedom.clip(0) / np.maximum(squares, 1e-300)
        penalties[penalties > 30 * sizes] = np.inf
    return penalties


def block_ridge(gram: np.ndarray, cross: np.ndarray, block: np.ndarray, noise: float) -> np.ndarray:
    """Return the coefficients under `block_penalties`."""
    penalties, coefficients = block_penalties(gram, cross, block, noise), np.zeros(len(block))
    k = np.flatnonzero(np.isfinite(penalties))
    coefficients[k] = ridge(gram[np.ix_(k, k)], cross[k], penalties[k])
    return coefficients


def select(
    design: np.ndarray,
    target: np.ndarray,
    block: np.ndarray,
    owner: np.ndarray,
    folds: Folds,
    noise: float,
) -> np.ndarray:
    """Return the coefficients, with 0 for features without evidence.

    Rows are already weighted. `owner` is each column's feature, or -1 if it needs no evidence.
    Features leave a few at a time, so that of two which say the same, one stays.
    """
    rows = [np.flatnonzero(folds.fold == fold) for fold in range(N_FOLDS)]
    parts = [design[each] for each in rows]
    grams, crosses = map(
        np.array, zip(*map(moments, parts, (target[r] for r in rows)), strict=True)
    )
    gram, cross = grams.sum(0), crosses.sum(0)
    grams, crosses = gram - grams, cross - crosses
    penalties = [block_penalties(*each, block, noise) for each in zip(grams, crosses, strict=True)]
    is_kept = np.isfinite(penalties).any(0)
    while True:
        features = np.unique(owner[is_kept & (owner >= 0)])
        predictions = np.zeros((len(target), 1 + len(features)))
        for fold, part in enumerate(parts):
            k = np.flatnonzero(is_kept & np.isfinite(penalties[fold]))
            inverse = np.linalg.inv(_penalised(grams[fold][np.ix_(k, k)], penalties[fold][k]))
            weights = np.zeros((len(block), 1 + len(features)), design.dtype)
            weights[k, 0] = full = inverse @ crosses[fold, k]
            for j, feature in enumerate(features, 1):
                # What the coefficients lose when the fit is made again without this feature.
                own = owner[k] == feature
                weights[k, j] = inverse[:, own] @ np.linalg.solve(inverse[own][:, own], full[own])
            predictions[rows[fold]] = part @ weights
        residuals = target - predictions[:, 0]
        evidence = np.array([folds.evidence(residuals, part) for part in predictions.T[1:]])
        n_weak = int((evidence < min_evidence(len(np.unique(owner)))).sum())
        if not n_weak:
            break
        is_kept &= ~np.isin(owner, features[np.argsort(evidence)[: -(-n_weak // 3)]])
    coefficients, k = np.zeros(len(block)), np.flatnonzero(is_kept)
    coefficients[k] = block_ridge(gram[np.ix_(k, k)], cross[k], block[k], noise)
    return coefficients


def _penalised(gram: np.ndarray, penalties: np.ndarray | float) -> np.ndarray:
    # The least penalty covers the rounding of sums made in single precision.
    return gram + np.diag(penalties + 1e-5 * np.diag(gram) + 1e-12)
