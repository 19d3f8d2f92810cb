"""A public estimator's docstring, from its own, its parameters, and its bases' sections."""

import inspect
import re
import textwrap
from dataclasses import Field

_SECTIONS = ("Parameters", "Attributes", "See Also", "References", "Examples")


def full_docstring(cls: type, parameters: list[tuple[str, Field]]) -> str:
    sections: dict[str, list[str]] = {heading: [] for heading in _SECTIONS}
    for name, item in sorted(parameters, key=lambda pair: bool(pair[1].kw_only)):
        line = f"{name} : {item.metadata['rule'].description}, default={item.default!r}"
        text = textwrap.indent(textwrap.fill(item.metadata["doc"], 84), "    ")
        sections["Parameters"] += [line, text]
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sktime_snp.")]
    texts = [re.split(r"\n(.+)\n-{3,}\n", inspect.cleandoc(base.__doc__ or "")) for base in ours]
    for _, *parts in texts:
        for heading, text in zip(parts[::2], parts[1::2], strict=True):
            lines = text.strip().splitlines()
            kept = [line for line in lines if not line.startswith(f"{cls.__name__} :")]
            sections.setdefault(heading, []).extend(kept)
    blocks = ["\n".join([key, "-" * len(key), *lines]) for key, lines in sections.items() if lines]
    return "\n\n".join([texts[0][0].strip(), *blocks]) + "\n"
