"""The saved form of estimators and nodes: a version, and plain containers of arrays.

A fitted model is made of private parts. Each is saved under a fixed name rather than its import
path, so that modules can move without breaking saved files.
"""

from collections.abc import Callable
from typing import Any, TypeVar

FORMAT_VERSION = 1
PART_KEY = "__part__"

_Class = TypeVar("_Class", bound=type)
_classes: dict[str, type] = {}
_names: dict[type, str] = {}


def saved_as(name: str) -> Callable[[_Class], _Class]:
    """Declare a class to be a part of fitted models. `name` must never change.

    Its attributes are saved, or what its own ``__getstate__`` returns.
    """

    def declare(cls: _Class) -> _Class:
        _classes[name], _names[cls] = cls, name
        return cls

    return declare


def _flatten(value: Any) -> Any:
    if type(value) in _names:
        return {PART_KEY: _names[type(value)], "state": _flatten(value.__getstate__() or {})}
    return _map_container(_flatten, value)


def _rebuild(value: Any) -> Any:
    if type(value) is not dict or PART_KEY not in value:
        return _map_container(_rebuild, value)
    part: Any = object.__new__(_classes[value[PART_KEY]])
    getattr(part, "__setstate__", vars(part).update)(_rebuild(value["state"]))
    return part


def _map_container(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: function(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(function, value))
    return value


class Saved:
    """Gives a public class the versioned state that pickle, joblib and sktime's `save` store."""

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "attributes": _flatten(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {state['format']}, and this "
                f"version of sktime-snp reads formats up to {FORMAT_VERSION}. Upgrade sktime-snp."
            )
        vars(self).update(_rebuild(state["attributes"]))
