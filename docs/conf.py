"""Sphinx settings. Build with: sphinx-build -W docs docs/_build"""

from sktime_snp import __version__

project = "sktime-snp"
author = "The sktime-snp developers"
copyright = f"2027, {author}"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
exclude_patterns = ["_build"]
html_theme = "furo"

default_role = "literal"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_param = False
