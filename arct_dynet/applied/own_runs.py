"""What `arct run` takes from a user, and keeps for one: items, a model's class, and `--save`."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from arct_dynet.applied.model import from_run
from arct_dynet.applied.reading import ItemReader
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.experiments.source import ArctSource, run_model
from arct_dynet.models import MODELS, Model
from arct_dynet.settings import Settings
from experiment_kit.errors import InputError
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.records import Run
from experiment_kit.storage.files import digest
from experiment_kit.user_files.cleaning import spaced
from experiment_kit.user_files.run_files import Files, facts_of, kept_apart, reading_of

OUR_PACKAGES = ("arct_dynet", "embeddings", "experiment_kit", "issue_framing")


def read_sets(files: Files) -> dict[str, list[Item]]:
    columns = {f"{name}_column": files.get(f"{name}_column") for name in (*FIELDS, "label")}
    reader = ItemReader.from_options(reading_of(files), **columns)
    train, dev, test = (
        _named(list(map(_spaced, reader.labelled(files[role])))) if role in files else []
        for role in ("train", "dev", "test")
    )
    # Items that offer the same warrants stay together, as COMP reads nothing else.
    train, dev = kept_apart(files, train, dev, test, _content, lambda x: (0, frozenset(x.warrants)))
    return {"train": train, "dev": dev, "test": test}


def _spaced(item: Item) -> Item:
    """The item as a saved model reads it, with a token for each character of an unspaced script."""
    claim, reason, first, second = map(spaced, item.texts)
    return Item(claim, reason, first, second, item.label, item.id)


def _content(item: Item) -> tuple[str, str, frozenset[str]]:
    claim, reason, *warrants = (text.lower() for text in item.texts)
    return claim, reason, frozenset(warrants)


def _named(items: list[Item]) -> list[Item]:
    """An answer file needs a one-word id for each item, so items without such ids are numbered."""
    ids = {item.id for item in items if len(item.id.split()) == 1 and not item.id.startswith("#")}
    if len(ids) == len(items):
        return items
    return [replace(item, id=str(number)) for number, item in enumerate(items, 1)]


def add_model(name: str) -> None:
    """Import `package.module:Class`, perhaps from the working folder, and enter it in MODELS."""
    sys.path.append(str(Path.cwd()))
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--model {name}: {error}") from error
    if not (inspect.isclass(kind) and issubclass(kind, Model)) or kind.__module__ == "__main__":
        raise InputError(f"--model {name}: not a subclass of arct_dynet.Model in a module")
    MODELS[name] = kind()


class OwnModelSource(ArctSource):
    """The code of a user's class and of its bases travels with each run, and marks its record."""

    def run(self, settings: Settings) -> Run:
        run, kind = super().run(settings), type(MODELS[settings.model])
        modules = [x.__module__ for x in reversed(kind.__mro__) if issubclass(x, Model)]
        own = [sys.modules[name] for name in modules if name != Model.__module__]
        code = {module.__name__: inspect.getsource(module) for module in own}
        function = partial(_run_own_model, code, f"{kind.__module__}:{kind.__qualname__}")
        mark = digest(code | dict(_working_folder_code()))
        return replace(run, function=function, checksums={**run.checksums, "model": mark})


def _working_folder_code() -> Iterator[tuple[str, str]]:
    """The user's modules that were imported from the working folder, which the class may call."""
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], Path(getattr(module, "__file__", None) or "none")
        if top not in OUR_PACKAGES and file.with_suffix("").is_relative_to(Path.cwd() / top):
            yield name, file.read_text("utf-8", errors="replace")


def _run_own_model(code: Mapping[str, str], place: str, settings: Settings, *rest: Any) -> Any:
    """This runs in the run's own process, perhaps on a machine that lacks the user's files."""
    for name, text in code.items():
        module = sys.modules[name] = ModuleType(name)
        module.__package__ = name.rpartition(".")[0]
        exec(compile(text, name, "exec"), vars(module))
    MODELS[settings.model] = resolve_name(place)()
    return run_model(settings, *rest)


def save_run(
    path: Path, files: Files, experiment: Experiment, weights: Any, training: dict[str, Any]
) -> None:
    source, settings = experiment.source, experiment.settings
    assert isinstance(source, ArctSource)
    inputs, training = source.run(settings).inputs(), training | facts_of(files)
    from_run(settings, inputs, weights, source.vectors.table, training).save(path)
