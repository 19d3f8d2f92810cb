"""Fitting effects and corrections. A forecast needs nothing from here."""
