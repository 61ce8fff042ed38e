"""A command line that ends with one clear line and the right exit status."""

import io
import logging
import sys
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any

import click
from tqdm import tqdm

from experiment_kit.errors import InputError, RunError, log, require_posix, warnings_given
from experiment_kit.runs.records import keep_traceback
from experiment_kit.storage.files import cache_folder


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno == logging.WARNING:
            warnings_given.append(message)
            message = f"Warning: {message}"
        tqdm.write(message, file=sys.stderr)


class _Failure(click.ClickException):
    def __init__(self, message: object, exit_code: int) -> None:
        super().__init__(" ".join(str(message).splitlines()))
        self.exit_code = exit_code  # type: ignore[misc]


class Program(click.Group):
    """Ends with one line and no traceback: status 2 for bad input, 1 for a failed run."""

    def __init__(self, description: str, sections: Mapping[str, Sequence[str]]) -> None:
        """`sections` has the help's titles, and under each its commands as `module:function`.

        A command's module is imported only when it is called, so that none loads another's code.
        """
        settings = {"help_option_names": ["-h", "--help"], "show_default": True}
        super().__init__(help=description, context_settings=settings)
        self.sections = {
            title: {place.partition(":")[2].replace("_", "-"): place for place in places}
            for title, places in sections.items()
        }
        self.places = ChainMap(*self.sections.values())

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.places)

    def get_command(self, context: click.Context, name: str) -> Any:
        return resolve_name(self.places[name]) if name in self.places else None

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command gets its whole first sentence, which click would cut off."""
        for title, names in self.sections.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(x, self.get_command(context, x).get_short_help_str(200)) for x in names]
                )

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A name may hold what no encoding can write.
            sys.stdout.reconfigure(errors="backslashreplace")
        warnings_given.clear()
        handler = _AboveProgressBars()
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            require_posix()
            return super().invoke(context)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _Failure(error.format_message(), 2) from error
        except InputError as error:
            raise _Failure(error, 2) from error
        except RunError as error:
            name = f"{context.info_name} {context.invoked_subcommand}"
            note = f"; see {keep_traceback(error, cache_folder(), name)}" if error.details else ""
            raise _Failure(f"{error}{note}", 1) from error
        except BrokenPipeError:
            raise  # click ends quietly, as after `| head`
        except OSError as error:
            raise _Failure(f"{error.filename or 'output'}: {error.strerror or error}", 2) from error
        except MemoryError as error:
            raise _Failure("out of memory; try a smaller model or less input", 1) from error
        except KeyboardInterrupt as error:
            raise _Failure("interrupted; finished runs and epochs are kept", 130) from error
        finally:
            log.removeHandler(handler)
