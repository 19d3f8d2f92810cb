"""sktime's objects as plain values."""

from typing import Any

from sktime.datatypes import VectorizedDF

from sktime_snp._utils.saving import add_codec


def _horizon(values: Any, is_relative: bool, freq: Any) -> Any:
    # Imported late, since it would cost a classifier more than a second.
    from sktime.forecasting.base import ForecastingHorizon

    return ForecastingHorizon(values, is_relative, freq)


def _vectorizer(state: dict[str, Any]) -> Any:
    """How a classifier of several targets splits `y`. Its constructor would need `y` itself."""
    vectorizer = object.__new__(VectorizedDF)
    vars(vectorizer).update(state)
    return vectorizer


add_codec("sktime.VectorizedDF", lambda vectorizer: (vars(vectorizer),), _vectorizer)
# The public `freq` is a string, which loses a calendar's holidays.
add_codec(
    "sktime.ForecastingHorizon",
    lambda fh: (fh.to_pandas(), fh.is_relative, getattr(fh, "_freq", fh.freq)),
    _horizon,
)
