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
from experiment_kit.reference_checks import Check
from experiment_kit.runs.options import PROFILES, Options
from experiment_kit.storage.files import replacing

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
OUTPUT = click.Path(path_type=Path)  # a file that the user names for us to write
POSITIVE = click.IntRange(min=1)


class Number(click.FloatRange):
    """A range that also refuses nan and inf."""

    def _describe_range(self) -> str:
        return "finite" if self.min is None and self.max is None else super()._describe_range()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class SafeCommand(click.Command):
    """Drops no option, and loses no file.

    An option that takes one value is refused if it is given twice. Every parameter of the type
    `OUTPUT` is guarded by `replacing`, and brings the option --overwrite with it.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.outputs = [each.name or "" for each in self.params if each.type is OUTPUT]
        if self.outputs:
            text = "Replace an existing output file without keeping a copy of it."
            self.params.append(click.Option(["--overwrite"], is_flag=True, help=text))

    def parse_args(self, context: click.Context, words: list[str]) -> list[str]:
        *_, given = self.make_parser(context).parse_args(list(words))
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise click.UsageError(f"{option.opts[0]} is given twice, but takes one value.")
        return super().parse_args(context, words)

    def invoke(self, context: click.Context) -> Any:
        given = context.params
        overwrite = given.pop("overwrite", False)
        for name in self.outputs:
            others = [given.get(x.name or "") for x in self.params if x.name != name]
            values = [y for x in others for y in (x if isinstance(x, tuple) else [x])]
            inputs = [value for value in values if isinstance(value, Path)] + [given.get("vectors")]
            context.with_resource(replacing(given[name], inputs, overwrite))
        return super().invoke(context)


command = functools.partial(click.command, cls=SafeCommand)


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


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON value."
)
data_option = click.option(
    "--data",
    "folder",
    type=PATH,
    envvar="FRAMING_ARCT_DATA",
    help="Folder with the papers' corpora and word vectors. Default: $FRAMING_ARCT_DATA, or else "
    "they are downloaded into the cache.",
)
vectors_option = click.option(
    "--vectors",
    metavar="SPEC",
    help="Word vectors: a file, a name such as glove.6B.100d, or spacy:<pipeline>. "
    "Default: glove.6B.100d for the framing experiments, the authors' own for ARCT's, and "
    "otherwise glove.840B.300d. If a data folder lacks those, the ones that it has are used.",
)
max_epochs_option = click.option(
    "--max-epochs",
    type=POSITIVE,
    help="Stop training after this many epochs at the latest. Default: each experiment's limit.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=1, help="Seed for all random choices."
)
device_option = click.option(
    "--device",
    type=click.Choice(DEVICES),
    default="cpu",
    help="Where to compute. For DyNet, cuda needs a CUDA build; see docs/gpu.md.",
)
batching_option = functools.partial(click.option, "--batching", type=click.Choice(BATCHING_MODES))
dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="List the runs and downloads that are left, with a rough time, and do none of them.",
)
engine_options = bundle(
    "engine",
    Engine,
    ("batching", "device"),
    batching_option(
        default="packed",
        help="How sentences are batched: in one packed graph, which is faster, or by DyNet's "
        "autobatching, as in the framing paper's code.",
    ),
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
    """`more` are further options, by the fields of `Options` that they set."""
    keys = ("folder", "vectors", "out", "chosen_profile", "seeds", "jobs", "scheduler", "engine")
    return bundle(
        "options",
        _options,
        (*keys, *more),
        *more.values(),
        data_option,
        vectors_option,
        click.option(
            "--out",
            type=PATH,
            default="results",
            help="Folder for the results. Runs that it already holds are not made again.",
        ),
        click.option("--profile", "chosen_profile", type=click.Choice(PROFILES), help=profile_help),
        click.option(
            "--seeds",
            type=POSITIVE,
            metavar="N",
            help="Run each experiment with seeds 1 to N. Default: the profile's number.",
        ),
        click.option(
            "--jobs",
            type=POSITIVE,
            help="Number of runs to make at once. Default: one for each core, or for each GPU.",
        ),
        click.option(
            "--scheduler",
            metavar="ADDRESS",
            help="Send the runs to the Dask cluster at this address. Default: run them here.",
        ),
        engine_options,
    )


experiment_options = _sweep_options(
    "How much to run, from least to most: sample (made-up data, a minute), quick (small models, "
    "3 seeds), authors (the papers' sizes, 3 seeds, an hour), standard (5 or 10 seeds, hours) or "
    "paper (200 seeds, weeks). Default: authors if the ARCT authors' files can be had, or else "
    "quick, so that both papers take the same one.",
    max_epochs=max_epochs_option,
)
table_choice_options = stack(
    click.option(
        "--only",
        metavar="NAME",
        multiple=True,
        help="Make just this table or figure, with just the runs and downloads that it needs. "
        "It may be given several times. Default: all of them.",
    ),
    click.option(
        "--no-training",
        is_flag=True,
        help="Make no run, and show only the runs that the results folder already holds.",
    ),
    dry_run_option,
    json_option,
)


def run_options(user_files: Decorator) -> Decorator:
    """The options that both papers' `run` share. `user_files` gives the argument of that name."""
    return _sweep_options(
        "Take this profile's number of seeds and model size; sample also brings made-up data and "
        "vectors. Default: 3 seeds, at the paper's size.",
        user_files=user_files,
        save=click.option(
            "--save",
            type=OUTPUT,
            metavar="MODEL",
            help="Keep the model of the seed that is best on the dev set in this file, for "
            "`predict`, `evaluate` and `describe`. Default: no model is kept.",
        ),
    )


reference_option = click.option(
    "--reference",
    type=PATH,
    default=Path(__file__).parents[1] / "reference",
    show_default=False,
    help="Folder with stored outputs of the original code. Default: those in this package.",
)


def compare_command(function: Callable[[Path, list[Engine]], list[Check]] | str) -> click.Command:
    """`compare`, for a paper whose `function` replays a reference folder."""

    @command()
    @reference_option
    @batching_option(help="Check only this way of batching. Default: both.")
    @device_option
    @json_option
    def compare(reference: Path, batching: str | None, device: str, as_json: bool) -> None:
        """Check that our code computes what the original code did on small stored inputs."""
        engines = [Engine(mode, device) for mode in BATCHING_MODES if batching in (None, mode)]
        engines[0].check()
        report_checks(call_in_process(function, reference, engines), as_json)

    return compare
