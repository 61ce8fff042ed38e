"""Where an experiment's items come from: the task's own files, or a user's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from functools import cache, partial

from arct_dynet.data.items import FILES, Item, read_split
from experiment_kit.runs.departures import OWN_DATA, Departure
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import digest


class ItemSets:
    """The sets of a data folder, by their names in `FILES`. `own` has a user's in their place."""

    def __init__(self, data: DataFolder, own: Mapping[str, list[Item]] | None = None) -> None:
        self.data, self.own, self._read = data, own or {}, cache(partial(read_split, data))

    def __getitem__(self, name: str) -> list[Item]:
        return self.own[name] if self.own else self._read(name)

    def files(self, names: Iterable[str]) -> list[str]:
        return [] if self.own else [file for name in names for file in FILES[name]]

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        """A user's items are hashed as they were read, so moving a file changes nothing."""
        if self.own:
            return {f"your {name} set": digest(list(map(astuple, self[name]))) for name in names}
        return self.data.checksums(self.files(names))

    def departures(self, names: Sequence[str]) -> list[Departure]:
        return [OWN_DATA] * bool(self.own) + self.data.departures(self.files(names))
