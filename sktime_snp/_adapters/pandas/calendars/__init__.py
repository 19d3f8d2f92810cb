"""The times that a series has and would have next, whether or not its index names them.

An index becomes integer ticks (`axis`). A `Calendar` numbers the ticks of a `grids` class, less
those at which the series is closed. `inference` finds one from the ticks, and `panel` one for
each series of a panel.
"""
