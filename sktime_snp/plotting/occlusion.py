"""Which stretches of a series a prediction rests on."""

from collections.abc import Callable

import numpy as np

from sktime_snp._core.collection.cases import Cases

#: The hidden stretches' fractions of the series. Each overlaps the next by three quarters.
FRACTIONS = (1 / 16, 1 / 8)


def occlusion_evidence(
    probabilities: Callable[[Cases], np.ndarray], case: np.ndarray
) -> tuple[int, np.ndarray]:
    """The predicted class of `case` (channel, time), and each step's evidence for it.

    A stretch is hidden by making it a gap, which the model bridges with a straight line. A step's
    evidence is the mean fall in the class's log odds over the stretches that hide it.
    """
    length = int(Cases([case]).lengths[0])
    copies, hidden = [case], []
    for fraction in FRACTIONS:
        width = max(1, round(fraction * length))
        for start in range(1 - width, length, max(1, width // 4)):
            mask = np.zeros(case.shape[1], bool)
            # The last step stays, or the gap would be read as padding.
            mask[max(start, 0) : min(start + width, length - 1)] = True
            hidden.append(mask)
            copies.append(np.where(mask, np.nan, case))
    found = np.maximum(probabilities(Cases(copies)), 1e-300)
    predicted = int(found[0].argmax())
    log_odds = np.log(found[:, predicted]) - np.log(np.delete(found, predicted, 1).sum(axis=1))
    masks = np.array(hidden)
    return predicted, (log_odds[0] - log_odds[1:]) @ masks / np.maximum(masks.sum(axis=0), 1)
