"""The ridge readout and its calibration."""
