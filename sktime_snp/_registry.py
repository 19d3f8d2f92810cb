"""Entry into sktime's registry, which has no hook for plugins."""

from importlib import import_module

TASKS = (
    "classification",
    "clustering",
    "detection",
    "forecasting",
    "regression",
    "transformations",
)


def register() -> None:
    """List this package's estimators in sktime's registry, for the current process.

    Afterwards ``sktime.registry.all_estimators`` and ``sktime.registry.craft`` find them.

    Examples
    --------
    >>> import sktime_snp
    >>> from sktime.registry import craft
    >>> sktime_snp.register()
    >>> craft("MultiSNPClassifier(n_features=10_000)")
    MultiSNPClassifier(n_features=10000)
    """
    from skbase.lookup._lookup import _walk_and_retrieve_all_objs

    for task in TASKS:
        ours, theirs = import_module(f"sktime_snp.{task}"), import_module(f"sktime.{task}")
        for name in ours.__all__:
            setattr(theirs, name, getattr(ours, name))
    _walk_and_retrieve_all_objs.cache_clear()
