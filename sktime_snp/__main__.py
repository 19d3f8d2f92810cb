"""``python -m sktime_snp``: classify a data set, or forecast a series."""

import argparse
import sys
from collections.abc import Sequence

from sktime_snp._cli import classify, forecast


def main(arguments: Sequence[str]) -> int:
    """Run the job that `arguments` ask for, and return the exit status."""
    is_forecast = list(arguments[:1]) == ["forecast"]
    job = forecast if is_forecast else classify
    parser = argparse.ArgumentParser(
        prog="python -m sktime_snp" + " forecast" * is_forecast,
        description=job.__doc__,
        epilog=None if is_forecast else "To forecast, see: python -m sktime_snp forecast --help",
    )
    job.add_arguments(parser)
    try:
        job.run(parser.parse_args(arguments[is_forecast:]))
    except (OSError, ValueError, ModuleNotFoundError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
