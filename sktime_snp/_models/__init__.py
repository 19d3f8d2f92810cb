"""Each model once, as a mixin that knows neither sktime nor aeon."""
