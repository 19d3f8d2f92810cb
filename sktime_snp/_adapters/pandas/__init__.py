"""pandas data as arrays."""

from sktime_snp._adapters.pandas import codecs  # noqa: F401
