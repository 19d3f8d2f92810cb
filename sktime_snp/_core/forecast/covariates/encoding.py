"""Covariates as inputs: numbers without units, gaps or wild values, which are 0 when typical."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._utils.saving import saved_as

#: Inputs for the categories of all features together.
MOST_CATEGORIES = 512
#: A number that is missing this often may mean something by it, as a blank discount does.
OFTEN_MISSING = 0.05
#: In place of a category's code: the number itself, or a mark that it is missing or is present.
NUMBER, MISSING, PRESENT = -1, -2, -3


@saved_as("covariate-encoder")
@dataclass(frozen=True, eq=False)
class Encoder:
    """One input for a number, and one for each category but the commonest."""

    feature: np.ndarray  # the column of X that each input reads
    category: np.ndarray  # the code that it marks with 1
    centre: np.ndarray
    scale: np.ndarray
    bounds: np.ndarray  # (inputs, 2): the range seen, at most 0 and at least 0, and 1 wide
    persistence: np.ndarray  # the correlation of consecutive values
    #: So many ranges outside its bounds an input stops growing; further out it counts as missing.
    margins: tuple[float, float] = (1.0, 5.0)
    #: The most rows for which a gap remembers the value before it.
    memory: int = 512

    @classmethod
    def fit(cls, x: np.ndarray, n_categories: tuple[int, ...]) -> "Encoder":
        """Measure `x`, which is (rows, features). A constant feature gets no input."""
        inputs: list[tuple[float, ...]] = []
        most = max(MOST_CATEGORIES // max(sum(map(bool, n_categories)), 1), 4)
        for feature, values in enumerate(x.T):
            values, n_rows = values[np.isfinite(values)], len(values)
            if n_categories[feature]:
                counts = np.bincount(values[values >= 0].astype(int))
                codes = np.argsort(-counts, kind="stable")[1 : most + 1]
                inputs += [(feature, code, 0, 1, 0, 1) for code in codes if counts[code] > 1]
            elif len(values):
                low, centre, high = _range(values)
                if (scale := high - low) > 1e-12 * abs(centre):
                    bounds = (low - centre) / scale, (high - centre) / scale
                    inputs.append((feature, NUMBER, centre, scale, *bounds))
                if n_rows - len(values) > max(OFTEN_MISSING * n_rows, 1):
                    mark = MISSING if 2 * len(values) > n_rows else PRESENT
                    inputs.append((feature, mark, 0, 1, 0, 1))
        table = np.array(inputs, float).reshape(-1, 6)
        features, codes = table[:, :2].T.astype(np.int64)
        encoder = cls(features, codes, table[:, 2], table[:, 3], table[:, 4:], np.zeros(len(table)))
        u = encoder.encode(x[:, encoder.feature], np.zeros(len(x), int))
        squares = np.maximum(np.einsum("ij,ij->j", u, u), 1e-30)
        return replace(
            encoder, persistence=(np.einsum("ij,ij->j", u[1:], u[:-1]) / squares).clip(0)
        )

    def take(self, index: np.ndarray) -> "Encoder":
        names = "feature", "category", "centre", "scale", "bounds", "persistence"
        return replace(self, **{name: getattr(self, name)[index] for name in names})

    def standardise(self, x: np.ndarray) -> np.ndarray:
        """Return the inputs from `x`, which is (rows, inputs), with NaN where they are unknown."""
        low, high = self.bounds.T
        with np.errstate(over="ignore"):
            u = (x - self.centre) / self.scale
        for k in np.flatnonzero(self.category != NUMBER):
            code, is_missing = self.category[k], np.isnan(x[:, k])
            if code >= 0:
                u[:, k] = np.where(is_missing, np.nan, x[:, k] == code)
            else:
                u[:, k] = is_missing == (code == MISSING)
        u[(u < low - self.margins[1]) | (u > high + self.margins[1])] = np.nan
        return np.clip(u, low - self.margins[0], high + self.margins[0], out=u)

    def encode(self, x: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Return the inputs without gaps. Row t's series begins at row ``first[t]``.

        A value missing k rows after u is ``u * persistence ** k``.
        """
        u = self.standardise(x)
        is_known = ~np.isnan(u)
        rows = np.arange(len(u))
        for k in np.flatnonzero(~is_known.all(0)):
            last = np.maximum.accumulate(np.where(is_known[:, k], rows, -1))
            is_near = last >= np.maximum(first, rows - self.memory)
            u[:, k] = np.where(is_near, u[last, k] * self.persistence[k] ** (rows - last), 0)
        return u


def _range(values: np.ndarray) -> tuple[float, float, float]:
    """Return the least value, the median and the greatest, which no one wild value can move."""
    distinct, counts = np.unique(values, return_counts=True)
    # A flag's rare value is no outlier if it recurs. Among many values, a wild one may recur too.
    n_cut = 1 + len(distinct) // 1000
    cuts = (n_cut, n_cut) if len(distinct) > 8 else (int(counts[0] == 1), int(counts[-1] == 1))
    ranks = np.array([0.1, 0.5, 0.9]) * len(values)
    low, centre, high = distinct[np.searchsorted(counts.cumsum(), ranks)]
    inner = np.append(distinct[cuts[0] : len(distinct) - cuts[1]], centre)
    if len(values) > 10:
        inner = np.append(inner, [low, high])
    return inner.min(), centre, inner.max()
