"""The bases of the sktime estimators."""

from sktime_snp._adapters.sktime import codecs  # noqa: F401
