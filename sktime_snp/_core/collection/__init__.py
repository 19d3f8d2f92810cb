"""Collections of series, and the scaling of their channels."""
