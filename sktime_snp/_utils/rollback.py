"""Undoing a call that fails midway."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """Put the attributes back after any exception, Ctrl-C included.

    The toolkits change their dicts in place, so those are copied. Our parts must be replaced
    rather than changed.
    """
    state = vars(estimator)
    before = {name: v.copy() if type(v) is dict else v for name, v in state.copy().items()}
    try:
        yield
    except BaseException:
        state.update(before)
        for name in state.keys() - before.keys():
            del state[name]
        raise
