"""``sktime-snp``, or ``python -m sktime_snp``."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from sktime_snp._cli.arguments import parse
from sktime_snp._cli.console import note


def main(arguments: Sequence[str]) -> int:
    """Run the command that `arguments` ask for, and return the exit status."""
    args = parse(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(str(message), "warning")
            # Imported only now, so that --help answers at once.
            import_module(f"sktime_snp._cli.{args.command}").run(args)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError, ModuleNotFoundError) as error:
        note(str(error), "error")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def script() -> None:
    """`main` as a whole process."""
    # Collecting garbage during the imports and at exit would take a fifth of a short run.
    gc.set_threshold(200_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    script()
