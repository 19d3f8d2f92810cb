"""MultiSNP's bank of tiny reservoirs."""
