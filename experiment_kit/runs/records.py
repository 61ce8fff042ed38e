"""Runs, and the record on disk that each one leaves."""

import glob
import json
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, RunError
from experiment_kit.runs.departures import Departure, changed_settings, from_old_wording
from experiment_kit.storage.files import (
    checksum,
    digest,
    expecting,
    reading,
    write_json,
    write_text,
)

Record = dict[str, Any]
Results = dict[str, list[Record]]  # each experiment's records, in the order of their seeds
Measure = (
    str | Callable[[Record], Any]
)  # a place in a record, such as "test.micro_f", or a function

RECORD_FORMAT = 2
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


def processor() -> str:
    description = Path("/proc/cpuinfo")
    model = description.exists() and re.search(r"model name\s*: (.+)", description.read_text())
    return model[1] if model else platform.machine()


@dataclass(frozen=True)
class Run:
    """One seed of one experiment: `function(settings, inputs(), seed, engine)`."""

    function: Callable[..., dict[str, Any]]
    settings: Any
    engine: Engine
    checksums: Mapping[str, str]  # of every file that `inputs` reads
    inputs: Callable[[], Any]  # not called if the record exists
    departures: Sequence[Departure] = ()  # of its data from the paper's
    details: Mapping[str, Any] = field(default_factory=dict)  # copied into the record
    name: str = ""
    seed: int = 1
    seconds: float = 1.0  # rough estimates of its time and its peak of memory
    megabytes: float = 400.0
    weights_folder: Path | None = None  # for the kept epoch's weights, which no record holds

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
    def weights_file(self) -> Path:
        return Path(self.weights_folder or "", f"{self.seed}.npz")

    def matches(self, record: Record) -> bool:
        """A record from before a setting existed is taken to have that setting's default.

        So the default of a new setting must always be what the code did without it.
        """
        others = self.identity.keys() - {"name", "settings"}
        is_alike = all(record.get(key) == self.identity[key] for key in others)
        return is_alike and not changed_settings(record["settings"], self.settings)


def parse_record(path: Path, content: bytes) -> Record:
    """Check a stored record, and bring it into today's form."""
    with expecting(f"{path}: not a run record"):
        record = json.loads(content)
        if record.pop("digest") != digest(record) or record["format"] > RECORD_FORMAT:
            raise InputError(f"{path}: the record is damaged, or needs a newer release")
    if record["format"] == 1:
        record["departures"] = [y for x in record.pop("stand_ins") for y in from_old_wording(x)]
        record.setdefault("dynet", record["versions"]["dynet38"])
    return record | {"departures": [Departure(*each) for each in record["departures"]]}


def open_record(path: Path) -> Record:
    with reading(path):
        return parse_record(path, path.read_bytes())


def labelled(record: Record, name: str, usual: Any) -> Record:
    """The record as a run of the named experiment, with the departures of its settings added."""
    changed = changed_settings(record["settings"], usual)
    return record | {"name": name, "departures": [*record["departures"], *changed]}


def value_of(record: Record, measure: Measure) -> Any:
    """Return None if the record lacks the place."""
    if callable(measure):
        return measure(record)
    value: Any = record
    for key in measure.split("."):
        value = value and value.get(key)
    return value


def best_record(records: Sequence[Record], measure: Measure) -> Record:
    return max(records, key=lambda record: value_of(record, measure))


def family_of(name: str) -> str:
    """An experiment's name without its changes: `lstm` for `lstm-layers=1`."""
    return name.partition("-")[0]


@dataclass
class RunStore:
    """A folder of records, of which only those of one DyNet build are used."""

    folder: Path
    build: str = field(default_factory=dynet_build)

    def path(self, run: Run) -> Path:
        return self.folder / f"{run.name}-{run.seed}-{digest([run.identity, self.build])}.json"

    def load(self, run: Run) -> Record | None:
        """The run's record, or None if it is missing or damaged and the run must be made.

        The record may have another name, such as one that an earlier release gave it.
        """
        for path in [self.path(run), *self._earlier.get((family_of(run.name), run.seed), [])]:
            with suppress(InputError):
                record = open_record(path)
                if run.matches(record) and record["dynet"] == self.build:
                    return record
        return None

    def may_hold(self, name: str) -> bool:
        return any(self.folder.glob(f"{glob.escape(family_of(name))}-*.json"))

    @cached_property
    def _earlier(self) -> dict[tuple[str, int], list[Path]]:
        """The files that were here when we first looked, by family and seed."""
        found: dict[tuple[str, int], list[Path]] = {}
        for path in sorted(self.folder.glob("*.json")):
            if parts := re.fullmatch(r"(.+)-(\d+)-[0-9a-f]+", path.stem):
                found.setdefault((family_of(parts[1]), int(parts[2])), []).append(path)
        return found

    def save(self, run: Run, result: Mapping[str, Any]) -> None:
        record = {"format": RECORD_FORMAT, **run.identity, "dynet": self.build}
        record["departures"] = list(dict.fromkeys(run.departures))
        record = json.loads(json.dumps({**record, **run.details, **result}))
        write_json(self.path(run), record | {"digest": digest(record)})


def traceback_path(folder: Path, name: str) -> Path:
    return folder / "failures" / (re.sub(r"\W+", "-", name) + ".txt")


def keep_traceback(error: RunError, folder: Path, name: str) -> Path:
    path = traceback_path(folder, name)
    write_text(path, f"{name} failed: {error}\n\n{error.details}")
    return path
