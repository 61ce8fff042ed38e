"""Reading pickles as data. Nothing that a file names is ever imported or called."""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from experiment_kit.errors import InputError

Builders = Mapping[str, Callable[..., Any] | str]


class _DataUnpickler(pickle.Unpickler):
    path: Path
    builders: Builders

    def find_class(self, module: str, name: str) -> Any:
        builder = self.builders.get(f"{module}.{name}")
        if builder is None:
            wanted = ascii(f"{module}.{name}"[:80])
            raise InputError(f"{self.path}: refused: the pickle asks for {wanted}, not just data")
        # A fresh wrapper or class, so that the file cannot set attributes on the builder itself.
        if builder is SimpleNamespace:  # an object of which only the attributes are wanted
            return type(name, (SimpleNamespace,), {})
        return builder if isinstance(builder, str) else lambda *arguments: builder(*arguments)


def load_data(
    stream: IO[bytes],
    path: Path,
    builders: Builders | None = None,
    persistent_load: Callable[[Any], Any] | None = None,
) -> Any:
    """Read one pickle of plain values. `builders` stand in for the few names it may use."""
    unpickler = _DataUnpickler(stream, encoding="latin1")
    unpickler.path, unpickler.builders = path, builders or {}
    if persistent_load:
        unpickler.persistent_load = persistent_load  # type: ignore[method-assign]
    try:
        return unpickler.load()
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can raise almost anything
        raise InputError(f"{path}: empty, cut off, or not a pickle of plain data") from error
