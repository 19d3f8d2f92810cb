"""The use of `X`: effects are removed before the base forecast, and its errors corrected after."""
