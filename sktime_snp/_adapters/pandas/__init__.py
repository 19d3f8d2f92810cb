"""pandas data as arrays."""
