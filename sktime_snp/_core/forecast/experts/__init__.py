"""Models of a window of the past, for what the bank cannot do, and their blend with it."""
