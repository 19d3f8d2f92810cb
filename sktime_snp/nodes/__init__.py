"""Nodes for reservoirpy."""

from sktime_snp.nodes import codecs  # noqa: F401
from sktime_snp.nodes.reservoir import NSNPReservoir
from sktime_snp.nodes.summaries import ModelSpace, SpikeStatistics

__all__ = ["ModelSpace", "NSNPReservoir", "SpikeStatistics"]
