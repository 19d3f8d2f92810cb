"""A clusterer for aeon."""

from sktime_snp._adapters.aeon.collection import AeonClusterer


class NSNPClusterer(AeonClusterer):
    """k-means on the principal components of MultiSNP's spike statistics.

    Examples
    --------
    >>> from aeon.datasets import load_unit_test
    >>> from sktime_snp.aeon import NSNPClusterer
    >>> X, _ = load_unit_test(split="train")
    >>> sorted(set(NSNPClusterer(n_clusters=2, random_state=0).fit_predict(X).tolist()))
    [0, 1]
    """
