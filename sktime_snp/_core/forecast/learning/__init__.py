"""Pretraining and adaptation of the readout."""
