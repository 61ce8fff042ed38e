"""Reading the keywords of a paper's Python function `run`, which are spelled as the options are."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, require_one_of
from experiment_kit.runs.options import PROFILES, Options
from experiment_kit.runs.settings import COUNT, task_list, variable_fields
from experiment_kit.runs.variation import Changes
from experiment_kit.user_files.run_files import FILE_KEYS, READING_KEYS, UserFiles

PATH_KEYS = ("data", "out", "save", *FILE_KEYS)
TEXT_KEYS = ("vectors", "profile", "scheduler", "batching", "device")
READING_TEXT_KEYS = ("encoding", "separator", "sheet")


def from_keywords(
    kinds: Sequence[type], given: Mapping[str, Any], user_keys: Sequence[str] = ()
) -> tuple[Options, Changes]:
    """`kinds` are the paper's settings classes, and `user_keys` its options for users' files."""
    rest = {name: value for name, value in given.items() if value is not None}
    for name in (*PATH_KEYS, *TEXT_KEYS, *READING_TEXT_KEYS, *user_keys):
        if name in rest:
            rest[name] = as_string(name, rest[name])
    if "header" in rest:
        rest["header"] = as_flag("header", rest["header"])
    require_one_of("profile", rest.get("profile", "quick"), PROFILES)
    keys = ("train", "test", "dev", *READING_KEYS, *user_keys)
    options = Options(
        folder=Path(rest.pop("data")) if "data" in rest else None,
        vectors=rest.pop("vectors", None),
        out=Path(rest.pop("out", "results")),
        chosen_profile=rest.pop("profile", None),
        seeds=_count("seeds", rest.pop("seeds", None)),
        jobs=_count("jobs", rest.pop("jobs", None)),
        scheduler=rest.pop("scheduler", None),
        engine=Engine(rest.pop("batching", "packed"), rest.pop("device", "cpu")),
        user_files=UserFiles.from_options(**{name: rest.pop(name, None) for name in keys}),
        save=Path(rest.pop("save")) if "save" in rest else None,
    ).with_data_from_environment()
    types = {name: each.type for kind in kinds for name, each in variable_fields(kind).items()}
    changes = {}
    for name, value in rest.items():
        require_one_of("setting", name, types)
        changes[name] = values_of(name, value, types[name])
    return options, changes


def as_string(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name}: {value!r} is neither a string nor a path")
    return str(os.fspath(value))


def as_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name}: {value!r} is neither True nor False")
    return bool(value)


def values_of(name: str, given: Any, kind: Any) -> list[Any]:
    """A setting's values, as `kind`. Several of them make a grid."""
    values = _listed(given)
    if kind == tuple[str, ...]:
        values = _lists_of_names(name, given)
    if not values:
        raise InputError(f"{name}: the list of values is empty")
    return list(dict.fromkeys(_converted(name, value, kind) for value in values))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _listed(given: Any) -> list[Any]:
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, Set):  # a grid's order breaks ties, so it must not vary between calls
        return sorted(given, key=str)
    return list(given) if _is_collection(given) else [given]


def _lists_of_names(name: str, given: Any) -> list[tuple[str, ...]]:
    """One value is already a list, so only a list of lists is a grid."""
    values = _listed(given)
    grid = values if any(map(_is_collection, values)) else [values]
    return [
        tuple(task for text in _listed(point) for task in task_list(as_string(name, text)))
        for point in grid
    ]


def _converted(name: str, value: Any, kind: Any) -> Any:
    """Whatever is still of the wrong type is refused when the settings are checked."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    is_number = kind in (float, int, int | None)
    if is_number and isinstance(value, str):
        with suppress(ValueError):
            return float(value) if kind is float else int(value)
    if kind is float and type(value) is int:
        return float(value)
    is_plain = value is None or isinstance(value, str | int | float)
    if kind != tuple[str, ...] and (not is_plain or (is_number and isinstance(value, bool))):
        raise InputError(f"{name.replace('_', ' ')}: {value!r} is not a value of this setting")
    return value


def _count(name: str, given: Any) -> int | None:
    if given is None:
        return None
    count = _converted(name, given, int)
    if not isinstance(count, Integral) or count not in COUNT:
        raise InputError(f"{name}: {given!r} is not a whole number that is {COUNT}")
    return int(count)
