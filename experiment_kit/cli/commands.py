"""The options that the three command lines share.

Commands import their heavy modules when they run, so that `--help` answers at once.
"""

import functools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli.printing import report_checks
from experiment_kit.engine import BATCHING_MODES, DEVICES, Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.comparison import Check
from experiment_kit.runs.options import PROFILES, Options

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)


class Number(click.FloatRange):
    """A range that also refuses nan and inf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def stack(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, each: each(f), reversed(decorators), command)


def bundle(
    name: str, build: Callable[..., Any], keys: Sequence[str], *options: Decorator
) -> Decorator:
    """Give a command one argument, `name=build(...)`, in place of several options."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> Any:
            value = build(**{key: given.pop(key) for key in keys})
            return command(**given, **{name: value})

        return stack(*options)(wrapper)

    return decorate


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
data_option = click.option(
    "--data",
    "folder",
    type=PATH,
    envvar="FRAMING_ARCT_DATA",
    help="Data folder (or $FRAMING_ARCT_DATA). Default: the cache, filled by download.",
)
vectors_option = click.option(
    "--vectors",
    metavar="SPEC",
    help="A file, a name such as glove.6B.100d, or spacy:<pipeline>. "
    "Default: the paper's if at hand, else those in the data folder.",
)
max_epochs_option = click.option("--max-epochs", type=POSITIVE, help="A cap on epochs.")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=1, help="Random seed.")
device_option = click.option("--device", type=click.Choice(DEVICES), default="cpu")
batching_option = functools.partial(click.option, "--batching", type=click.Choice(BATCHING_MODES))
dry_run_option = click.option("--dry-run", is_flag=True, help="List runs, downloads and time.")
engine_options = bundle(
    "engine",
    Engine,
    ("batching", "device"),
    batching_option(default="packed", help="One packed graph, or DyNet's autobatching."),
    device_option,
)


def data_folder(folder: Path | None, profile: str | None) -> Path | None:
    """`--profile sample` outranks $FRAMING_ARCT_DATA, but not `--data`."""
    source = click.get_current_context().get_parameter_source("folder")
    is_outranked = profile == "sample" and source == click.core.ParameterSource.ENVIRONMENT
    return None if is_outranked else folder


def _options(folder: Path | None, chosen_profile: str | None, **others: Any) -> Options:
    return Options(data_folder(folder, chosen_profile), chosen_profile=chosen_profile, **others)


def _sweep_options(profile_help: str, **more: Decorator) -> Decorator:
    keys = ("folder", "vectors", "out", "chosen_profile", "seeds", "jobs", "scheduler", "engine")
    return bundle(
        "options",
        _options,
        (*keys, *more),
        data_option,
        vectors_option,
        click.option("--out", type=PATH, default="results", help="Results folder."),
        click.option("--profile", "chosen_profile", type=click.Choice(PROFILES), help=profile_help),
        click.option("--seeds", type=POSITIVE, help="Run seeds 1 to N. Default: the profile's."),
        *more.values(),
        click.option("--jobs", type=POSITIVE, help="Runs at once. Default: one a core, or a GPU."),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        engine_options,
    )


experiment_options = _sweep_options(
    "How much to run. Default: authors if their files can be had, else quick.",
    max_epochs=max_epochs_option,
)
run_options = _sweep_options("Take this profile's seeds and sizes. Default: 3 seeds, full size.")
reference_option = click.option(
    "--reference", type=PATH, required=True, help="A folder shaped like tests/reference."
)


def compare_command(function: Callable[[Path, list[Engine]], list[Check]] | str) -> click.Command:
    """`compare`, for a paper whose `function` replays a reference folder."""

    @click.command()
    @reference_option
    @batching_option(help="Default: both.")
    @device_option
    @json_option
    def compare(reference: Path, batching: str | None, device: str, as_json: bool) -> None:
        """Replay stored outputs of the original code through ours."""
        engines = [Engine(mode, device) for mode in BATCHING_MODES if batching in (None, mode)]
        engines[0].check()
        report_checks(call_in_process(function, reference, engines), as_json)

    return compare
