"""One large NSNP reservoir, and what represents a series in it."""
