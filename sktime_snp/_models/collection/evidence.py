"""Which channels and steps of a case a prediction rests on."""

from collections.abc import Callable

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler

#: The hidden stretches' fractions of the series. Each overlaps the next by three quarters.
FRACTIONS = (1 / 16, 1 / 8)
#: Beyond this many channels, only those that matter most as a whole are searched over time.
SEARCHED_CHANNELS = 24


def occlusion_evidence(
    probabilities: Callable[[Cases], np.ndarray],
    scaler: Scaler,
    usual_std: np.ndarray,
    case: np.ndarray,
) -> np.ndarray:
    """Each value's evidence for the predicted class of `case` (channel, time), in log odds.

    It has two terms. One is the mean fall when a stretch around the value becomes a gap, which the
    model bridges with a straight line. The other is the fall when its whole channel is given the
    training mean and its `usual_std` (in scaled units), beyond what any one stretch explains.
    """
    n_channels, length = case.shape
    predicted = probabilities(Cases([case]))[0].argmax()

    def falls(channel: int, versions: list[np.ndarray]) -> np.ndarray:
        copies = np.repeat(case[None], len(versions) + 1, axis=0)
        copies[1:, channel] = versions
        found = np.maximum(probabilities(Cases(copies)), 1e-300)
        log_odds = np.log(found[:, predicted]) - np.log(np.delete(found, predicted, 1).sum(axis=1))
        return log_odds[0] - log_odds[1:]

    scaled = scaler(Packed(case, np.array([0, length]))).values.astype(float)
    scaled -= scaled.mean(axis=1, keepdims=True)
    standard = scaled * (usual_std / (scaled.std(axis=1) + 1e-4))[:, None]
    typical = scaler.centre[:, None] + standard / np.where(scaler.gain, scaler.gain, 1)[:, None]
    # A flat channel ranks those whose evidence is a shape or a rhythm.
    whole = np.array(
        [falls(c, [typical[c], np.full(length, scaler.centre[c])]) for c in range(n_channels)]
    )
    evidence, masks = np.repeat(whole[:, :1], length, axis=1), _stretches(length)
    for channel in np.argsort(-np.abs(whole).max(axis=1))[:SEARCHED_CHANNELS]:
        hidden = falls(channel, list(np.where(masks, np.nan, case[channel])))
        sign = np.sign(whole[channel, 0])
        rest = sign * max(abs(whole[channel, 0]) - max(sign * hidden), 0)
        evidence[channel] = rest + hidden @ masks / np.maximum(masks.sum(axis=0), 1)
    return evidence


def _stretches(length: int) -> np.ndarray:
    """Masks (stretch, time). The last step stays, or a gap would be read as padding."""
    steps, masks = np.arange(length), []
    for fraction in FRACTIONS:
        width = max(1, round(fraction * length))
        for start in range(1 - width, length, max(1, width // 4)):
            masks.append((start <= steps) & (steps < min(start + width, length - 1)))
    return np.array(masks)
