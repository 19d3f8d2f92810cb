"""Forecasting on arrays."""
