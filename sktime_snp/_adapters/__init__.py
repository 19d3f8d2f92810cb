"""One adapter base for each toolkit and task: data conversion and tags, no maths."""
