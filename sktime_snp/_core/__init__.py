"""Functions and plain records on arrays, free of every toolkit."""
