"""A clusterer for sktime."""

from sktime_snp._adapters.sktime.clusterer import SktimeClusterer

__all__ = ["NSNPClusterer"]


class NSNPClusterer(SktimeClusterer):
    """k-means on the principal components of MultiSNP's spike statistics.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.clustering import NSNPClusterer
    >>> X, _ = load_unit_test(split="train")
    >>> sorted(set(NSNPClusterer(n_clusters=2, random_state=0).fit_predict(X).tolist()))
    [0, 1]
    """
