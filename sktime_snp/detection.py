"""A detector for sktime."""

from dataclasses import dataclass

from sktime_snp._adapters.sktime.detector import SktimeSegmenter

__all__ = ["MultiSNPSegmenter"]


@dataclass(eq=False, repr=False)
class MultiSNPSegmenter(SktimeSegmenter):
    """Labels a recording over time, from past values only, and goes on live through `update`.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_snp.detection import MultiSNPSegmenter
    >>> y = np.repeat(["calm", "rough", "calm", "rough"], [250, 150, 250, 150])
    >>> X = np.random.default_rng(0).normal(0, np.where(y == "calm", 1, 5))
    >>> model = MultiSNPSegmenter(random_state=0).fit(X[:400], y[:400])
    >>> model.predict(X[400:])["labels"].tolist()
    ['calm', 'rough']
    """
