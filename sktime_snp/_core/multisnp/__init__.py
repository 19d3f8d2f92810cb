"""MultiSNP's bank of tiny reservoirs."""

from sktime_snp._core.multisnp import format_1  # noqa: F401  (it declares a saved class)
