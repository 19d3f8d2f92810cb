"""The bases of the sktime estimators."""
