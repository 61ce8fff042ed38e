"""The options that the three command lines share.

Commands import their heavy modules when they run, so that `--help` answers at once.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli.printing import report_checks
from experiment_kit.engine import BATCHING_MODES, DEVICES, Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.settings import COUNT
from experiment_kit.runs.settings import Number as Number
from experiment_kit.storage.files import replacing

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
OUTPUT = click.Path(path_type=Path)  # a file that the user names for us to write
POSITIVE = COUNT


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


reference_option = click.option(
    "--reference",
    type=PATH,
    default=Path(__file__).parents[1] / "reference",
    show_default=False,
    help="Folder with stored outputs of the original code. Default: those in this package.",
)


def compare_command(function: str) -> click.Command:
    """`compare`, for a paper whose `function` replays a reference folder."""

    @command()
    @reference_option
    @batching_option(help="Check only this way of batching. Default: both.")
    @device_option
    @json_option
    def compare(reference: Path, batching: str | None, device: str, as_json: bool) -> None:
        """Check that our code computes what the original code did.

        It replays small made-up inputs through our models and training schedule, and prints how far
        each result is from the stored output of the original code. It needs no data set. The exit
        status is 1 if any error is above its tolerance.
        """
        engines = [Engine(mode, device) for mode in BATCHING_MODES if batching in (None, mode)]
        engines[0].check()
        report_checks(call_in_process(function, reference, engines), as_json)

    return compare
