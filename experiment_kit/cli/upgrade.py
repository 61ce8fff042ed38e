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
# The starts of the old names, each with what takes its place. The first that fits is used.
MOVED = {
    "issue_framing.estimator": "issue_framing",
    "issue_framing.spacy_component": "issue_framing.applied.classifier.spacy_component",
    "issue_framing.classifier.members:Linear": (
        "issue_framing.applied.classifier.members:Regression"
    ),
    "issue_framing.classifier.members:_lower": "builtins:list",  # which is never called again
    "issue_framing.classifier": "issue_framing.applied.classifier",
    "arct_dynet.estimator": "arct_dynet",
    "arct_dynet.classifier": "arct_dynet.applied",
    "embeddings.vectors:": "embeddings.vectors.table:",
}


def _find_class(unpickler: Any, module: str, name: str) -> Any:
    for old, new in MOVED.items():
        if (whole := f"{module}:{name}").startswith(old):
            return resolve_name(whole.replace(old, new))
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
