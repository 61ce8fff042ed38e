"""The Python form of `arct run`."""

from typing import Any

from arct_dynet.cli import experiments
from experiment_kit.cli.single_run import call_from_python


def run(name: str, **options: Any) -> Any:
    """Run one experiment as `arct run NAME --json` does, and return a mapping for each seed.

    Keywords are spelled as the options are, such as `seeds`, `out`, `dropout`, `train`, `test`
    and `save`. Several values for a setting make a grid, of which the winner's runs are returned.
    With `dry_run`, the result is instead a mapping that describes the work that is left.
    """
    return call_from_python(experiments.run, name, options)
