"""What every model shares: declared parameters, their checks and docs, a seed, and saving."""

import inspect
import textwrap
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from sktime_snp._utils.rules import SEED, Rule
from sktime_snp._utils.saving import State, saved


def parameter(default: Any, rule: Rule, doc: str, *, positional: bool = False) -> Any:
    """Declare a constructor parameter, with its allowed values and its documentation."""
    return field(default=default, kw_only=not positional, metadata={"rule": rule, "doc": doc})


def with_default(model: Any, name: str, default: Any, *, positional: bool = False) -> Any:
    """Declare again a parameter of `model`, with another default."""
    return parameter(default, **model.__dataclass_fields__[name].metadata, positional=positional)


@saved
@dataclass(eq=False, repr=False)
class Model:
    """Base of the model mixins. An estimator is ``class Name(SomeModel, SomeAdapterBase)``."""

    random_state: int | np.random.Generator | np.random.RandomState | None = parameter(
        None, SEED, "Seed of every random choice. An integer makes results repeatable."
    )

    #: Quick parameter sets for the toolkits' conformance suites; sktime wants at least two.
    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = ({}, {"random_state": 1})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__doc__ and cls.__module__.startswith("sktime_snp.") and "._" not in cls.__module__:
            summary, heading, examples = inspect.cleandoc(cls.__doc__).partition("Examples\n---")
            cls.__doc__ = f"{summary.rstrip()}\n\n{cls._parameter_docs()}\n{heading}{examples}"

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
    def _parameter_docs(cls) -> str:
        text = "Parameters\n----------\n"
        for item in sorted(fields(cls), key=lambda item: bool(item.kw_only)):
            text += f"{item.name} : {item.metadata['rule'].description}, default={item.default!r}\n"
            text += textwrap.indent(textwrap.fill(item.metadata["doc"], 84), "    ") + "\n"
        return text

    @classmethod
    def _get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        return [dict(parameters) for parameters in cls._test_parameters]

    def _check_parameters(self) -> None:
        for item in fields(self):
            item.metadata["rule"].check(item.name, getattr(self, item.name))

    def _begin_fit(self) -> np.random.Generator:
        """Check the parameters, and return the source of this fit's random choices."""
        self._check_parameters()
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31 - 1))
        return np.random.default_rng(self.random_state)
