"""How much each feature should count in the readout, from how well it alone fits the targets."""

import numpy as np

#: Added to a feature's unexplained variance, so that no ratio explodes. It is a fraction of the
#: feature's variance, or of the mean variance if that is more.
VARIANCE_FLOOR = 0.1
#: The least weight, relative to the mean: a feature may matter only beside others.
WEIGHT_FLOOR = 0.05
#: Neighbouring features are alike: in MultiSNP, so many share a delay and channels.
BLOCK = 1024


def fisher_gains(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Gains whose squares follow Fisher's ratio, and which keep the features' total variance.

    ``ratio = explained / (total - explained + floor)``, for each feature's variance. It is then
    multiplied by the sum of the ratios in its block, which is far less noisy than its own.
    The columns of `targets` are orthogonal: one-hot labels, or a single centred value.
    """
    targets = targets[:, targets.any(axis=0)].astype(np.float32)
    units = targets / np.linalg.norm(targets, axis=0)
    mean = np.full(len(features), 1 / len(features), np.float32) @ features
    projections = units.T @ features - np.outer(units.sum(axis=0), mean)
    explained = np.einsum("kj,kj->j", projections, projections) / len(features)
    total = np.einsum("ij,ij->j", features, features) / len(features) - mean**2
    floor = VARIANCE_FLOOR * np.maximum(total, total.mean()) + 1e-12
    ratio = explained / (np.maximum(total - explained, 0) + floor)
    weights = ratio + WEIGHT_FLOOR * ratio.mean()
    blocks = np.arange(len(weights)) // BLOCK
    weights *= np.bincount(blocks, weights)[blocks]
    if not weights @ total > 0:
        return np.ones(len(weights), np.float32)
    return np.sqrt(weights * (total.sum() / (weights @ total)))
