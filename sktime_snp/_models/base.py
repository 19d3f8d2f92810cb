"""What every model shares: declared parameters, their checks and docs, a seed, and saving."""

from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError

from sktime_snp._utils.docstrings import full_docstring
from sktime_snp._utils.rules import SEED, Rule
from sktime_snp._utils.saving import State, saved

_Part = TypeVar("_Part")


def parameter(default: Any, rule: Rule, doc: str, *, positional: bool = False) -> Any:
    """Declare a constructor parameter, with its allowed values and its documentation."""
    return field(default=default, kw_only=not positional, metadata={"rule": rule, "doc": doc})


def with_default(model: Any, name: str, default: Any, *, positional: bool = False) -> Any:
    """Declare again a parameter of `model`, with another default."""
    return parameter(default, **model.__dataclass_fields__[name].metadata, positional=positional)


@saved
@dataclass(eq=False, repr=False)
class Model:
    """A set of parameters. An estimator is ``class Name(SomeModel, SomeAdapterBase)``."""

    random_state: int | np.random.Generator | np.random.RandomState | None = parameter(
        None, SEED, "Seed of every random choice. An integer makes results repeatable."
    )

    #: Quick parameter sets for the toolkits' conformance suites; sktime wants at least two.
    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = ({}, {"random_state": 1})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__ and cls.__module__.startswith("sktime_snp.") and "._" not in cls.__module__:
            # This runs before `dataclass` has gathered the fields of several bases.
            found: dict[str, Any] = {}
            for base in reversed(cls.__mro__):
                found |= vars(base).get("__dataclass_fields__", {})
            found |= {name: item for name, item in vars(cls).items() if isinstance(item, Field)}
            cls.__doc__ = full_docstring(cls, [pair for pair in found.items() if pair[1].metadata])

    def __post_init__(self) -> None:
        # Run the toolkit's constructor. sktime's ends by calling this hook again.
        if not hasattr(self, "_constructed"):
            self._constructed = True
            super().__init__()

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        """An override migrates its own attributes, and leaves the rest to ``super()``."""
        return state

    @classmethod
    def _get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        return [dict(parameters) for parameters in cls._test_parameters]

    def _fitted(self, kind: type[_Part]) -> _Part:
        """`model_`, which a fit builds whole and assigns last."""
        if not isinstance(model := getattr(self, "model_", None), kind):
            raise NotFittedError(f"This {type(self).__name__} has no fitted model. Call fit first.")
        return model

    def _check_parameters(self) -> None:
        for item in fields(self):
            item.metadata["rule"].check(item.name, getattr(self, item.name))

    def _begin_fit(self) -> np.random.Generator:
        """Check the parameters, and return the source of this fit's random choices."""
        self._check_parameters()
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31 - 1))
        return np.random.default_rng(self.random_state)
