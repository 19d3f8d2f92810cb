"""Pictures of what the models do. Needs the ``plot`` extra.

Each function takes a fitted estimator or a node and an optional `ax`, and returns the axes that it
drew on. One case is a (channel, time) array, a 1D array, or a DataFrame as the estimator's toolkit
lays it out. For a node or a forecaster, it is a (time, channel) array.
"""

from sktime_snp._utils.extras import require

require("plot")

from sktime_snp.plotting.forecasts import plot_forecast
from sktime_snp.plotting.reservoirs import plot_evidence, plot_representations, plot_states
from sktime_snp.plotting.spikes import plot_activations, plot_spectra, plot_spikes, plot_subbands

__all__ = [
    "plot_activations",
    "plot_evidence",
    "plot_forecast",
    "plot_representations",
    "plot_spectra",
    "plot_spikes",
    "plot_states",
    "plot_subbands",
]
