"""The Python form of `issue-framing run`."""

from typing import Any

from experiment_kit.cli.single_run import call_from_python
from issue_framing.cli import experiments


def run(name: str, **options: Any) -> Any:
    """Run one experiment as `issue-framing run NAME --json` does, and give a mapping per seed.

    Keywords are spelled as the options are, such as `seeds`, `out`, `layers`, `train`, `test`
    and `save`. Several values for a setting make a grid, of which the winner's runs are returned.
    With `dry_run`, the result is instead a mapping that describes the work that is left.
    """
    return call_from_python(experiments.run, name, options)
