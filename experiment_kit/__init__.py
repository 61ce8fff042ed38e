"""What experiments need whatever the paper. All of it is internal."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **homes: str) -> Callable[[str], Any]:
    """A `__getattr__` that imports each public name on first use, so that `--help` stays quick."""

    def look_up(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], package), name)

    return look_up
