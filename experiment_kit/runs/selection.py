"""Reading stored records without their data, and telling which experiment each belongs to."""

import json
import tarfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from experiment_kit.errors import InputError, log
from experiment_kit.runs.departures import MADE_UP, OWN_DATA, changed_settings
from experiment_kit.runs.records import (
    METHOD_REVISION,
    Record,
    Results,
    family_of,
    labelled,
    parse_record,
)
from experiment_kit.storage.files import digest, reading

FACTS = "facts"  # The folder, among the records, of what tables need to know about the data.


class Catalogue(NamedTuple):
    """The experiments that a paper's tables know."""

    named: Sequence[tuple[str, Any]]  # Each one's name and the paper's settings. Names may repeat.
    # The settings of the named experiment that a profile or a search may change.
    adjustable: Callable[[str], Collection[str]]

    def identified(self, record: Record) -> Record:
        """Give a record the name of the experiment whose settings it has, if there is one."""
        fitting = []
        for name, usual in self.named:
            if family_of(name) == family_of(record["name"]):
                changed = {each.kind for each in changed_settings(record["settings"], usual)}
                # Any trial of a user's grid would otherwise pass for a point of our searches.
                is_foreign = name != record["name"] and record["settings"].get("dev_only")
                if changed <= set(() if is_foreign else self.adjustable(name)):
                    fitting.append((name != record["name"], len(changed), name, usual))
        if not fitting or OWN_DATA in record["departures"]:
            return record
        return labelled(record, *min(fitting, key=lambda each: each[:2])[2:])


def stored_files(path: Path) -> Iterator[tuple[Path, bytes]]:
    """Yield the JSON files of a results folder's runs/, of such a folder, or of its archive."""
    if path.is_dir():
        folder = path / "runs" if (path / "runs").is_dir() else path
        for file in sorted([*folder.glob("*.json"), *folder.glob(f"{FACTS}/*.json")]):
            yield file, file.read_bytes()
        return
    try:
        with reading(path), tarfile.open(path) as archive:
            for member in archive:
                file = path / member.name
                is_ours = "runs" in file.parts[-3:] and file.match("[!.]*.json")
                if is_ours and (content := archive.extractfile(member)):
                    yield file, content.read()
    except tarfile.TarError as error:
        raise InputError(f"{path}: neither a folder nor a tar archive of records") from error


def read_stored(path: Path) -> tuple[list[Record], dict[str, Any]]:
    """Return the records, and the facts by their names."""
    records, facts = [], {}
    for file, content in stored_files(path):
        try:
            if file.parent.name == FACTS:
                facts[file.stem] = json.loads(content)
            else:  # The probabilities are most of a record, and no table reads them.
                records.append(parse_record(file, content) | {"probabilities": None})
        except ValueError:
            log.warning(f"{file} is damaged or no record of this release, so it is left out.")
    return records, facts


def group_of(record: Record) -> str:
    """What the runs of one experiment share if they differ only in their seeds."""
    keys = ("name", "departures", "checksums", "engine", "method_revision", "tokenizer", "dynet")
    return digest([record["settings"].get("max_epochs"), *map(record.get, keys)])


def grouped(records: Iterable[Record]) -> list[list[Record]]:
    groups: dict[str, dict[int, Record]] = {}
    for record in sorted(records, key=lambda record: record["seed"]):
        groups.setdefault(group_of(record), {})[record["seed"]] = record
    return [list(by_seed.values()) for by_seed in groups.values()]


def fits(basis: Mapping[str, str], inputs: Mapping[str, str]) -> bool:
    return all(basis.get(name, value) == value for name, value in inputs.items())


def select(
    records: Iterable[Record], catalogue: Catalogue, planned: Results, basis: dict[str, str]
) -> Results:
    """Choose one group of runs for each experiment, so that all are on the same data.

    The `planned` runs come first, then those on real data, then the most seeds. `basis` has the
    checksums of the data that is settled already, and gains those of the chosen runs.
    """
    own = [record for each in planned.values() for record in each]
    preferred, names = set(map(group_of, own)), dict(catalogue.named)
    known = [x for x in map(catalogue.identified, records) if x["name"] in names]

    def rank(group: list[Record]) -> tuple[Any, ...]:
        departures = group[0]["departures"]
        is_planned = group_of(group[0]) in preferred
        return not is_planned, MADE_UP in departures, -len(group), len(departures)

    results: Results = {}
    left_out = 0
    for group in sorted(grouped([*known, *own]), key=rank):
        first = group[0]
        # Encoders may differ, as a table then says so.
        inputs = {x: y for x, y in first["checksums"].items() if not x.startswith("encoder ")}
        inputs |= {"vectors": first.get("vectors"), "source": first["settings"].get("main_task")}
        inputs = {name: value for name, value in inputs.items() if value}
        if first["name"] in results or first["method_revision"] != METHOD_REVISION:
            continue
        if fits(basis, inputs):
            basis |= inputs
            results[first["name"]] = group
        else:
            left_out += len(group)
    if left_out:
        log.warning(f"{left_out:,} run(s) are on other data than the rest, and are not shown.")
    return results
