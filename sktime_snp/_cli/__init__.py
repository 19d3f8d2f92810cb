"""The command line: a module with a `run` for each command, and their readers and writers."""
