"""The forecast distribution as the object that sktime's `predict_proba` returns."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.targets import Answers
from sktime_snp._core.forecast.distribution import Distribution

# sktime's distributions are skpro's, or its own smaller copy of them where skpro is absent.
_Base: Any = import_module(
    "skpro.distributions.base" if find_spec("skpro") else "sktime.base._proba._base"
).BaseDistribution
_LEVELS = (np.arange(200) + 0.5) / 200


class ForecastDistribution(_Base):
    """The distribution of each cell of a forecast. Cells are sampled independently.

    Parameters
    ----------
    answers : the model's distributions, for each row of the whole forecast
    rows, variables : for each cell, its row and its column in the whole forecast
    index, columns : the cells' labels
    """

    _tags = {
        "capabilities:exact": ["mean", "var", "cdf", "ppf"],
        "capabilities:approx": ["energy", "pdf", "pdfnorm"],
        "distr:measuretype": "mixed",
        "distr:paramtype": "nonparametric",
        "broadcast_init": "off",
    }

    def __init__(
        self, answers: Any, rows: Any, variables: Any, index: Any = None, columns: Any = None
    ):
        self.answers, self.rows, self.variables = answers, rows, variables
        super().__init__(index=index, columns=columns)

    def __repr__(self) -> str:
        return f"ForecastDistribution(shape={self.shape})"

    def mean(self) -> Any:
        """Return the mean, which is the forecast."""
        return self._table(lambda cells, _: cells.mean())

    def var(self) -> Any:
        """Return the variance."""
        return self._table(lambda cells, _: cells.variance())

    def ppf(self, p: Any) -> Any:
        """Return the quantile at `p`: a number, an array or a table with some of the labels."""
        return self._table(lambda cells, p: cells.ppf(p), p)

    def cdf(self, x: Any) -> Any:
        """Return the probability of a value of at most `x`."""
        return self._table(lambda cells, x: cells.cdf(x), x)

    def energy(self, x: Any = None) -> Any:
        """Return E|X - x|, or else E|X - X'|, summed over each row. The CRPS is made of these."""

        def distance(cells: Distribution, at: np.ndarray) -> np.ndarray:
            quantiles = cells.quantiles(_LEVELS)
            if x is None:  # twice the integral of (2p - 1) Q(p)
                return 2 * ((2 * _LEVELS - 1) * quantiles).mean(-1)
            return np.abs(quantiles - at[:, None]).mean(-1)

        table = self._table(distance, 0.0 if x is None else x)
        return table.sum(axis=1, skipna=False).to_frame("energy") if self.shape else table

    def _table(
        self, function: Callable[[Distribution, np.ndarray], np.ndarray], at: Any = 0.0
    ) -> Any:
        if isinstance(at, pd.DataFrame) and not (
            at.index.equals(self.index) and at.columns.equals(self.columns)
        ):
            return self.loc[at.index, at.columns]._table(function, at.to_numpy(float))
        # The base class turns every parameter into an array when it takes a subset.
        answers: Answers[Distribution] = np.asarray(self.answers).item()
        rows, variables = (np.asarray(each, int) for each in (self.rows, self.variables))
        at, values = np.broadcast_to(np.asarray(at, float), rows.shape), np.empty(rows.shape)
        for i, part in enumerate(answers.parts):
            is_here = answers.part[rows] == i
            here = rows[is_here]
            cells = part[answers.origin[here], answers.step[here], variables[is_here]]
            values[is_here] = function(cells, at[is_here])
        return pd.DataFrame(values, self.index, self.columns) if self.shape else values[()]
