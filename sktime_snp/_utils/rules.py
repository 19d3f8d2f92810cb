"""Allowed values of parameters, and the error for any other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A set of allowed values. Join alternatives with ``|``."""

    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.allows(value) or other.allows(value),
        )

    def check(self, name: str, value: Any) -> None:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.description}, got {name}={value!r}.")


def _interval(kind: type, noun: str, low: float, high: float, open_low: bool) -> Rule:
    def allows(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, kind):
            return False
        number: Any = value
        return math.isfinite(number) and low <= number <= high and not (open_low and number == low)

    left = "(" if open_low or low == -math.inf else "["
    return Rule(f"{noun} in {left}{low}, {high}{')' if high == math.inf else ']'}", allows)


def whole(low: float, high: float = math.inf) -> Rule:
    """Integers from `low` to `high`, inclusive."""
    return _interval(Integral, "an integer", low, high, open_low=False)


def real(low: float, high: float = math.inf) -> Rule:
    """Finite numbers from `low` to `high`, inclusive."""
    return _interval(Real, "a number", low, high, open_low=False)


def positive(high: float = math.inf) -> Rule:
    """Finite numbers above zero, up to `high`."""
    return _interval(Real, "a number", 0, high, open_low=True)


def one_of(*options: str | None) -> Rule:
    """The given strings, or None."""
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: isinstance(value, str | None) and value in options,
    )


def instance(description: str, *kinds: type) -> Rule:
    """Instances of the given classes."""
    return Rule(description, lambda value: isinstance(value, kinds))


NONE = one_of(None)
BOOLEAN = instance("True or False", bool, np.bool_)
SEED = whole(0) | instance("a NumPy generator", np.random.Generator, np.random.RandomState) | NONE
JOBS = Rule("an integer other than 0", lambda n: whole(-1024).allows(n) and n != 0) | NONE
