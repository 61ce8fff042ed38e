"""Runs, and the record on disk that each one leaves."""

import json
import platform
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError
from experiment_kit.storage.files import digest, locked, read_json, write_json

Record = dict[str, Any]

RECORD_FORMAT = 1
# Raise this when a change of code changes what a run returns, so that old records go unused.
METHOD_REVISION = 2


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in ("framing-arct-dynet", "dynet38", "numpy", "spacy", "scikit-learn"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = "not installed"
    return found


def processor() -> str:
    description = Path("/proc/cpuinfo")
    model = description.exists() and re.search(r"model name\s*: (.+)", description.read_text())
    return model[1] if model else platform.machine()


@dataclass(frozen=True)
class Run:
    """One seed of one experiment: `function(settings, inputs(), seed, engine)`."""

    name: str
    seed: int
    function: Callable[[Any, Any, int, Engine], dict[str, Any]] | str
    settings: Any
    engine: Engine
    checksums: Mapping[str, str]  # of every file that `inputs` reads
    inputs: Callable[[], Any] = field(compare=False)  # not called if the record exists
    stand_ins: tuple[str, ...] = ()  # what replaces the paper's data
    details: Mapping[str, Any] = field(default_factory=dict)  # copied into the record
    estimated_seconds: float = 1.0
    megabytes: float = 400.0  # a rough estimate of its peak

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Everything that could change the result."""
        identity = {
            "name": self.name,
            "seed": self.seed,
            "settings": asdict(self.settings),
            "engine": asdict(self.engine),
            "checksums": dict(self.checksums),
            "method_revision": METHOD_REVISION,
            "tokenizer": "spacy " + ".".join(versions()["spacy"].split(".")[:2]),
        }
        return json.loads(json.dumps(identity))

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.seed}-{digest(self.identity)}.json"


def open_record(path: Path) -> Record:
    record = read_json(path)
    if not isinstance(record, dict) or not {"format", "name", "seed", "digest"} <= set(record):
        raise InputError(f"{path}: not a run record")
    if record["format"] != RECORD_FORMAT:
        raise InputError(f"{path}: record format {record['format']} needs a newer release")
    if record["digest"] != digest({key: record[key] for key in record if key != "digest"}):
        raise InputError(f"{path}: the record is damaged or was edited")
    return record


@dataclass(frozen=True)
class RunStore:
    folder: Path

    def load(self, run: Run) -> Record | None:
        """The run's record, or None if it is missing or damaged and the run must be made."""
        try:
            return open_record(self.folder / run.file_name)
        except InputError:
            return None

    def save(self, run: Run, result: Mapping[str, Any]) -> None:
        record = {"format": RECORD_FORMAT, **run.identity, "stand_ins": list(run.stand_ins)}
        record = json.loads(json.dumps({**record, **run.details, **result}))
        write_json(self.folder / run.file_name, record | {"digest": digest(record)})

    @contextmanager
    def claim(self, run: Run, *, wait: bool) -> Iterator[bool]:
        """Keep other sweeps in this folder from making the same run."""
        with locked(self.folder / ".locks" / run.file_name, wait=wait) as is_ours:
            yield is_ours
