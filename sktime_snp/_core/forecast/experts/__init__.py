"""The linear and reservoir forecasts, and the data that they are fitted on."""
