"""What the three command lines share: options, messages and exit statuses.

Commands import their heavy modules when they run, so that `--help` answers at once.
"""

import functools
import json
import logging
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click
from tqdm import tqdm

from experiment_kit.engine import BATCHING_MODES, DEVICES, Engine
from experiment_kit.errors import InputError, RunError, log
from experiment_kit.options import Options

if TYPE_CHECKING:
    from experiment_kit.comparison import Check

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)
POSITIVE = click.IntRange(min=1)
PROFILES = ("sample", "quick", "standard", "paper")


class Number(click.FloatRange):
    """A range that also refuses nan and inf."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno == logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


class _Failure(click.ClickException):
    def __init__(self, message: object, exit_code: int) -> None:
        super().__init__(" ".join(str(message).splitlines()))
        self.exit_code = exit_code  # type: ignore[misc]


class Program(click.Group):
    """Ends with one line and no traceback: status 2 for bad input, 1 for a failed run."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["context_settings"] = {"help_option_names": ["-h", "--help"], "show_default": True}
        super().__init__(*arguments, **options)

    def add_commands_of(self, *modules: ModuleType) -> None:
        for module in modules:
            for value in vars(module).values():
                if isinstance(value, click.Command):
                    self.add_command(value)

    def invoke(self, context: click.Context) -> Any:
        handler = _AboveProgressBars()
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(context)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _Failure(error.format_message(), 2) from error
        except InputError as error:
            raise _Failure(error, 2) from error
        except RunError as error:
            raise _Failure(error, 1) from error
        except BrokenPipeError:
            raise  # click ends quietly, as after `| head`
        except OSError as error:
            raise _Failure(f"{error.filename or 'output'}: {error.strerror or error}", 2) from error
        except KeyboardInterrupt as error:
            raise _Failure("interrupted; finished runs and epochs are kept", 130) from error
        finally:
            log.removeHandler(handler)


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
dry_run_option = click.option("--dry-run", is_flag=True, help="List runs, downloads and time.")
engine_options = bundle(
    "engine",
    Engine,
    ("batching", "device"),
    click.option(
        "--batching",
        type=click.Choice(BATCHING_MODES),
        default="packed",
        help="One packed graph, or DyNet's autobatching.",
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


experiment_options = bundle(
    "options",
    _options,
    tuple(Options.__dataclass_fields__),
    data_option,
    vectors_option,
    click.option("--out", type=PATH, default="results", help="Results folder."),
    click.option(
        "--profile", "chosen_profile", type=click.Choice(PROFILES), help="How much to run. [quick]"
    ),
    click.option("--seeds", type=POSITIVE, help="Run seeds 1 to N. Default: the profile's."),
    max_epochs_option,
    click.option("--jobs", type=POSITIVE, help="Runs at once. Default: all cores."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    engine_options,
)
reference_option = click.option(
    "--reference", type=PATH, required=True, help="A folder shaped like tests/reference."
)


def emit(value: Any, as_json: bool, text: str) -> None:
    click.echo(json.dumps(value) if as_json else text)


def end_after(failures: Mapping[str, str]) -> None:
    if failures:
        raise RunError(f"{len(failures)} run(s) failed: {', '.join(failures)}")


def report_dry_run(plan: Mapping[str, Any], as_json: bool) -> None:
    from experiment_kit.plans import describe_dry_run

    emit(plan, as_json, describe_dry_run(plan))


def report_written(summary: Mapping[str, Any], as_json: bool) -> None:
    counts = f"{len(summary['tables'])} tables and {len(summary['figures'])} figure(s)"
    marking = " on SAMPLE data" if summary["sample"] else ""
    emit(summary, as_json, f"Wrote {counts}{marking}: open {summary['report']}")
    end_after(summary["failures"])


def report_checks(checks: Sequence["Check"], as_json: bool) -> None:
    """Print each case's largest error, and end with status 1 if any is too large."""
    failed = [check for check in checks if not check.passed]
    lines = [
        f"{'ok' if x.passed else 'MISMATCH':9}{x.error:8.1e} (limit {x.tolerance:.0e})  {x.case}"
        for x in checks
    ]
    cases = [
        {
            "case": check.case,
            "error": check.error if check.error < float("inf") else None,
            "tolerance": check.tolerance,
            "passed": check.passed,
        }
        for check in checks
    ]
    summary = f"{len(checks) - len(failed)} of {len(checks)} checks match."
    emit({"passed": not failed, "cases": cases}, as_json, "\n".join([*lines, summary]))
    if failed:
        raise RunError(f"{len(failed)} of {len(checks)} checks do not match")


def compare_command(function: str) -> click.Command:
    """`compare`, for a paper whose `function` replays a reference folder."""

    @click.command()
    @reference_option
    @click.option("--batching", type=click.Choice(BATCHING_MODES), help="Default: both.")
    @device_option
    @json_option
    def compare(reference: Path, batching: str | None, device: str, as_json: bool) -> None:
        """Replay stored outputs of the original code through ours."""
        from experiment_kit.processes import call_in_process

        engines = [Engine(mode, device) for mode in BATCHING_MODES if batching in (None, mode)]
        engines[0].check()
        report_checks(call_in_process(function, reference, engines), as_json)

    return compare
