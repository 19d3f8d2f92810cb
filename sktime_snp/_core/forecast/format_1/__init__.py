"""Forecasters that were saved in format 1, which had no bank."""
