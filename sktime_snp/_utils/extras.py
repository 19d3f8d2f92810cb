"""Optional dependencies."""

from importlib.util import find_spec

MODULES = {"snn": ("torch", "snntorch", "pywt"), "aeon": ("aeon",), "plot": ("matplotlib",)}


def require(extra: str) -> None:
    """Raise an error with the install command unless `extra` is installed."""
    for module in MODULES[extra]:
        if find_spec(module) is None:
            raise ModuleNotFoundError(
                f"This part of sktime-snp needs {module}. In a checkout of sktime-snp, run: "
                f'pip install ".[{extra}]"',
                name=module,
            )
