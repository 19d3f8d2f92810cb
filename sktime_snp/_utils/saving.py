"""The saved form of estimators and nodes: a version, and plain containers of arrays.

Our private classes and other libraries' objects are saved as plain values under fixed names,
rather than by import path, so that code can move without breaking saved files.

A class whose attributes have changed has a class method ``_migrate(state, version)``, which returns
today's attributes from those of an older format. The parts within `state` are already migrated.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

FORMAT_VERSION = 2
PART_KEY = "__part__"

State = dict[str, Any]
_Class = TypeVar("_Class", bound=type)
_classes: dict[str, Any] = {}
_names: dict[type, str] = {}
_codecs: dict[str, tuple[Callable[[Any], tuple | None], Callable[..., Any]]] = {}


def saved_as(name: str) -> Callable[[_Class], _Class]:
    """Declare a class, dataclass or named tuple to be a part of fitted models.

    Its attributes are saved under `name`, except cached properties. An old part whose name no
    class claims reaches its owner's `_migrate` as a dict.
    """

    def declare(cls: _Class) -> _Class:
        _classes[name], _names[cls] = cls, name
        if not issubclass(cls, tuple):  # pickled alone, as for a worker, it drops its caches too
            cls.__getstate__ = _attributes  # type: ignore[assignment]
        return cls

    return declare


def add_codec(name: str, encode: Callable[[Any], tuple | None], decode: Callable[..., Any]) -> None:
    """Save another library's class, and its subclasses, as the arguments of `decode`.

    `name` is "package.Class", so the class need not be imported. Where `encode` returns None,
    the value is left to pickle.
    """
    _codecs[name] = encode, decode


def saved(cls: _Class) -> _Class:
    """Give a public class the versioned state that pickle, joblib and sktime's `save` store."""
    for name, method in (("__getstate__", _get_state), ("__setstate__", _set_state)):
        setattr(cls, name, method)
    return cls


def _get_state(model: object) -> State:
    return {"format": FORMAT_VERSION, "attributes": _flatten(_attributes(model))}


def _set_state(model: object, stored: State) -> None:
    version = stored["format"]
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {type(model).__name__} was saved in format {version}, and this "
            f"version of sktime-snp reads formats up to {FORMAT_VERSION}. Upgrade sktime-snp."
        )
    vars(model).update(_migrated(type(model), _rebuild(stored["attributes"], version), version))


def _migrated(cls: Any, state: State, version: int) -> State:
    is_stale = version < FORMAT_VERSION and hasattr(cls, "_migrate")
    return cls._migrate(state, version) if is_stale else state


def _attributes(value: Any) -> State:
    state = value._asdict() if hasattr(value, "_asdict") else dict(vars(value))
    cls = type(value)
    return {k: v for k, v in state.items() if not isinstance(getattr(cls, k, 0), cached_property)}


def _flatten(value: Any) -> Any:
    cls = type(value)
    if value is None or cls in (bool, int, float, str):
        return value
    if cls in _names:
        return {PART_KEY: _names[cls], "state": _flatten(_attributes(value))}
    if cls in (list, tuple):
        return cls(map(_flatten, value))
    if cls is dict and all(type(key) is str and key != PART_KEY for key in value):
        return {key: _flatten(item) for key, item in value.items()}
    if isinstance(value, IntEnum):  # such as sktime's DtypeKind, which is only compared
        return int(value)
    for base in cls.__mro__:
        name = f"{base.__module__.partition('.')[0]}.{base.__name__}"
        if name in _codecs and (arguments := _codecs[name][0](value)) is not None:
            return {PART_KEY: name, "state": _flatten(arguments)}
    return value


def _rebuild(value: Any, version: int) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_rebuild(item, version) for item in value)
    if type(value) is not dict:
        return value
    if PART_KEY not in value:
        return {key: _rebuild(item, version) for key, item in value.items()}
    name, state = value[PART_KEY], _rebuild(value["state"], version)
    if name in _codecs:
        return _codecs[name][1](*state)
    if version < FORMAT_VERSION and name not in _classes:
        return state
    cls = _classes[name]
    state = _migrated(cls, state, version)
    if issubclass(cls, tuple):
        return cls(**state)
    part = object.__new__(cls)
    vars(part).update(state)
    return part


def _generator(kind: str, seeds: State | None, state: State) -> np.random.Generator:
    bits = getattr(np.random, kind)(seeds and np.random.SeedSequence(**seeds))
    bits.state = state
    return np.random.Generator(bits)


def _random_state(state: State) -> np.random.RandomState:
    rng = np.random.RandomState(getattr(np.random, state["bit_generator"])())
    rng.set_state(state)
    return rng


def _generator_arguments(rng: np.random.Generator) -> tuple | None:
    bits = rng.bit_generator
    kind, seeds = type(bits).__name__, getattr(bits.seed_seq, "state", None)
    return (kind, seeds, bits.state) if hasattr(np.random, kind) else None


# A key, or an item of an array of objects, may itself need a codec.
add_codec("builtins.dict", lambda d: (list(d.items()),) if type(d) is dict else None, dict)
add_codec(
    "numpy.ndarray",
    lambda array: (array.ravel().tolist(), array.shape) if array.dtype == object else None,
    lambda items, shape: np.fromiter(items, object).reshape(shape),
)
add_codec("numpy.Generator", _generator_arguments, _generator)
add_codec("numpy.RandomState", lambda rng: (rng.get_state(legacy=False),), _random_state)
