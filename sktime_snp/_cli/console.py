"""Printing that is safe for any user's text, on any console."""

import sys
import unicodedata
from typing import TextIO

#: Embeddings, overrides and isolates, which reorder the text that follows them.
_BIDI_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) == "Cc" or unicodedata.bidirectional(c) in _BIDI_CONTROLS
        else c
        for c in text
    )


def say(*lines: str, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    text, encoding = "\n".join(map(printable, lines)), file.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=file, flush=True)


def note(message: str, kind: str = "note") -> None:
    """Print one line on standard error."""
    say(" ".join([f"{kind}:", *message.split()]), file=sys.stderr)
