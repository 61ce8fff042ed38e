"""`upgrade`, which rewrites the pickles of releases 1.0.0 to 1.2.0."""

import pickle
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from experiment_kit.cli import commands
from experiment_kit.errors import InputError
from experiment_kit.storage.files import atomic_path

# Those pickles hold our inner objects, so these classes must keep the names of their attributes.
FRAMES, WARRANTS = "issue_framing.applied.classifier", "arct_dynet.applied"
CLASSES_BY_MODULE = {
    "issue_framing": ["FrameClassifier"],
    f"{FRAMES}.model": ["FrameModel"],
    f"{FRAMES}.members": ["Seeds", "Prototypes", "Regression", "Network"],
    f"{FRAMES}.paper_model": ["PaperModel"],
    f"{FRAMES}.paper_systems": ["SavedLstm", "SavedForest", "SavedMajority"],
    f"{FRAMES}.spacy_component": ["FrameCategorizer"],
    "issue_framing.cli.spacy_factory": ["make_component"],
    "arct_dynet": ["WarrantClassifier"],
    f"{WARRANTS}.model": ["WarrantModel"],
    f"{WARRANTS}.nli_model": ["NliWarrantModel"],
    "embeddings.vectors.table": ["WordVectors"],
}
MOVED = {name: f"{module}:{name}" for module, names in CLASSES_BY_MODULE.items() for name in names}
MOVED |= {"Linear": MOVED["Regression"], "_lower": "builtins:list"}  # the latter is never called


def _find_class(unpickler: Any, module: str, name: str) -> Any:
    if module.startswith(("issue_framing.", "arct_dynet.", "embeddings.")) and name in MOVED:
        return resolve_name(MOVED[name])
    return pickle._Unpickler.find_class(unpickler, module, name)


@commands.command()
@click.argument("old", type=commands.PATH)
@click.argument("new", type=commands.OUTPUT)
def upgrade(old: Path, new: Path) -> None:
    """Rewrite a pickle from an earlier release, so that this one opens it.

    OLD is a file from `pickle` or `joblib` with an estimator, or with a pipeline or anything else
    that holds one. Both `pickle.load` and `joblib.load` open NEW. Model files need no upgrade.

    Opening a pickle can run any code, so use this only on your own files.
    """
    from unittest.mock import patch

    from joblib.numpy_pickle import NumpyUnpickler, load

    try:
        with patch.object(NumpyUnpickler, "find_class", _find_class):
            content = pickle.dumps(load(old))
    except Exception as error:  # a pickle can raise anything
        raise InputError(f"{old}: cannot be opened as a pickle ({error!r:.200})") from error
    with atomic_path(new) as temporary:
        temporary.write_bytes(content)
    click.echo(f"Wrote {new}.")
