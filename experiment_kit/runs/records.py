"""Runs, and the record on disk that each one leaves."""

import json
import platform
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import cache, cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, RunError
from experiment_kit.storage.files import checksum, digest, locked, read_json, write_json, write_text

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


@cache
def dynet_build() -> str:
    """The version of a published DyNet wheel. Any other build adds its library's checksum."""
    version, module = versions()["dynet38"], find_spec("_dynet")
    if module is None or module.origin is None:
        return version
    if version != "not installed":
        package = metadata.distribution("dynet38")
        is_published = re.search(r"manylinux|musllinux|macosx", package.read_text("WHEEL") or "")
        its_folder = Path(str(package.locate_file(""))).resolve()
        if is_published and Path(module.origin).resolve().parent == its_folder:
            return version
    return f"{version} ({checksum(Path(module.origin))[:8]})"


def build_of(record: Record) -> str:
    """The DyNet build that made a record. Release 1.1.0 noted only the package's version."""
    return record.get("dynet") or record.get("versions", {}).get("dynet38", "unknown")


def processor() -> str:
    description = Path("/proc/cpuinfo")
    model = description.exists() and re.search(r"model name\s*: (.+)", description.read_text())
    return model[1] if model else platform.machine()


@dataclass(frozen=True)
class Run:
    """One seed of one experiment: `function(settings, inputs(), seed, engine)`."""

    name: str
    seed: int
    function: Callable[..., dict[str, Any]] | str
    settings: Any
    engine: Engine
    checksums: Mapping[str, str]  # of every file that `inputs` reads
    inputs: Callable[[], Any] = field(compare=False)  # not called if the record exists
    stand_ins: tuple[str, ...] = ()  # what replaces the paper's data
    details: Mapping[str, Any] = field(default_factory=dict)  # copied into the record
    estimated_seconds: float = 1.0
    megabytes: float = 400.0  # a rough estimate of its peak
    # If set, this is called with the result and the kept epoch's weights, which no record holds.
    on_weights: Callable[[dict[str, Any], Any], None] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What a record must share with this run, beside the DyNet build and but for the name."""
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
        return self.file_name_under(dynet_build())

    def file_name_under(self, build: str) -> str:
        return f"{self.name}-{self.seed}-{digest([self.identity, build])}.json"

    def matches(self, record: Record) -> bool:
        """A record from before a setting existed is taken to have that setting's default.

        So the default of a new setting must always be what the code did without it.
        """
        defaults = {x.name: x.default for x in fields(self.settings) if x.default is not MISSING}
        settings = json.loads(json.dumps(defaults)) | record.get("settings", {})
        theirs = record | {"name": self.name, "settings": settings}
        return all(theirs.get(key) == value for key, value in self.identity.items())


def open_record(path: Path) -> Record:
    record = read_json(path)
    if not isinstance(record, dict) or not {"format", "name", "seed", "digest"} <= set(record):
        raise InputError(f"{path}: not a run record")
    if record["format"] != RECORD_FORMAT:
        raise InputError(f"{path}: record format {record['format']} needs a newer release")
    if record["digest"] != digest({key: record[key] for key in record if key != "digest"}):
        raise InputError(f"{path}: the record is damaged or was edited")
    return record


def family_of(name: str) -> str:
    """An experiment's name without its changes: `lstm` for `lstm-layers=1`."""
    return name.partition("-")[0]


@dataclass
class RunStore:
    """A folder of records, of which only those of one DyNet build are used."""

    folder: Path
    build: str = field(default_factory=dynet_build)

    def load(self, run: Run) -> Record | None:
        """The run's record, or None if it is missing or damaged and the run must be made.

        The record may have another name, such as one that an earlier release gave it.
        """
        own = self.folder / run.file_name_under(self.build)
        for path in [own, *self._earlier.get(family_of(run.name), {}).get(run.seed, [])]:
            try:
                record = open_record(path)
            except InputError:
                continue
            if run.matches(record) and self._is_of_this_build(record):
                return record | {"name": run.name}
        return None

    def _is_of_this_build(self, record: Record) -> bool:
        return build_of(record) == (self.build if "dynet" in record else self.build.split(" (")[0])

    def seeds_at_hand(self, name: str) -> list[int]:
        """The seeds of which the folder may hold a record for this experiment."""
        return sorted(self._earlier.get(family_of(name), {}))

    @cached_property
    def _earlier(self) -> dict[str, dict[int, list[Path]]]:
        """The files that were here when we first looked, by family and seed."""
        found: dict[str, dict[int, list[Path]]] = {}
        for path in sorted(self.folder.glob("*.json")):
            if parts := re.fullmatch(r"(.+)-(\d+)-[0-9a-f]+", path.stem):
                found.setdefault(family_of(parts[1]), {}).setdefault(int(parts[2]), []).append(path)
        return found

    def save(self, run: Run, result: Mapping[str, Any]) -> None:
        record = {"format": RECORD_FORMAT, **run.identity, "dynet": self.build}
        record["stand_ins"] = list(run.stand_ins)
        record = json.loads(json.dumps({**record, **run.details, **result}))
        path = self.folder / run.file_name_under(self.build)
        write_json(path, record | {"digest": digest(record)})

    @contextmanager
    def claim(self, run: Run, *, wait: bool) -> Iterator[bool]:
        """Keep other sweeps in this folder from making the same run."""
        with locked(self.folder / ".locks" / run.file_name_under(self.build), wait=wait) as is_ours:
            yield is_ours


def traceback_path(folder: Path, name: str) -> Path:
    return folder / "failures" / (re.sub(r"\W+", "-", name) + ".txt")


def keep_traceback(error: RunError, folder: Path, name: str) -> Path:
    path = traceback_path(folder, name)
    write_text(path, f"{name} failed: {error}\n\n{error.details}")
    return path
