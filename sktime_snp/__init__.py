"""Fast spiking models for time series, inside sktime, aeon and reservoirpy."""

from sktime_snp._registry import register

__all__ = ["__version__", "register"]
__version__ = "0.2.0"
