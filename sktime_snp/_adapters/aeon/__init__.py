"""The bases of the aeon estimators."""
