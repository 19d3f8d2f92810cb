"""Output files: written whole or not at all, and safe to open in a spreadsheet."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from sktime_snp._cli.console import printable

_FORMULA = re.compile(r"(?![+-]?\d+(\.\d*)?$)\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


@contextmanager
def draft_of(path: Path | None, *others: Path | None) -> Iterator[Path | None]:
    """Yield a file that replaces `path` if the block succeeds. `others` are the run's files."""
    if path is None or path.is_char_device() or path.is_fifo():
        yield path
        return
    target = path.resolve()
    if target in [other.resolve() for other in others if other]:
        raise ValueError(f"{path} is named twice. Write to another file.")
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: it must be a file in a folder that exists.")
    with TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def without_zone(table: pd.DataFrame) -> pd.DataFrame:
    """Local times alone: several zones change their clocks alike, so the offset is not known."""
    return table.apply(
        lambda cells: cells.dt.tz_localize(None) if cells.dtype.kind == "M" else cells
    )


def as_csv(table: pd.DataFrame) -> str:
    """The table without its index, with an apostrophe before text that would be a formula."""
    columns = [
        cells.map({cell: _as_text(cell) for cell in cells.dropna().unique()})
        if cells.dtype.kind == "O"
        else cells
        for _, cells in table.items()
    ]
    header = [_as_text(name) for name in table.columns]
    return pd.concat(columns, axis=1).to_csv(index=False, header=header, lineterminator="\n")


def _as_text(cell: object) -> str:
    text = printable(str(cell))
    return "'" + text if _FORMULA.match(text) else text
