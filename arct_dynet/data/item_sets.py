"""Where an experiment's items come from: the task's own files, or a user's."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

from arct_dynet.data.items import ALL_FILES, Item, read_split
from experiment_kit.errors import InputError, Notes
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.files import digest
from experiment_kit.user_files.dev_split import split_off_dev
from experiment_kit.user_files.run_files import OWN_DATA, UserFiles


class ItemSets:
    """The sets of a data folder, by their names in `ALL_FILES`."""

    name_suffix = ""  # for the names of experiments on this data

    def __init__(self, data: DataFolder) -> None:
        self.data, self.notes = data, Notes()

    def __getitem__(self, name: str) -> list[Item]:
        return read_split(self.data, name)

    def files(self, names: Iterable[str]) -> list[str]:
        return [file for name in names for file in ALL_FILES[name]]

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        return self.data.checksums(self.files(names))

    def stand_ins(self, names: Sequence[str]) -> list[str]:
        return self.data.stand_ins(self.files(names))


class UserItemSets(ItemSets):
    """A user's training, dev and test items. `read` reads a labelled table."""

    def __init__(
        self, data: DataFolder, files: UserFiles, read: Callable[[Path], list[Item]]
    ) -> None:
        super().__init__(data)
        train, test = _named(read(files.train)), _named(read(files.test))
        if files.dev:
            dev = _named(read(files.dev))
        else:
            train, dev = self._split(train, files.train)
        if set(map(_content, dev)) == set(map(_content, test)):
            raise InputError(
                f"{files.dev}: has the same items as the test set, on which no model may be "
                "chosen; leave out --dev to split a dev set off the training file"
            )
        learnt = set(map(_content, train + dev))
        if shared := sum(_content(item) in learnt for item in test):
            self.notes.tell(
                f"{files.test}: {shared:,} of {len(test):,} items are also in the training or dev "
                "set, so the test scores may be too high."
            )
        if len({item.label for item in train}) == 1:
            self.notes.tell(f"{files.train}: every item has the label {train[0].label}.")
        self._sets = {"train": train, "dev": dev, "test": test}
        self.name_suffix = files.name_suffix(self.checksums(list(self._sets)))

    def __getitem__(self, name: str) -> list[Item]:
        return self._sets[name]

    def files(self, names: Iterable[str]) -> list[str]:
        return []

    def checksums(self, names: Sequence[str]) -> dict[str, str]:
        """The files are hashed as they were read, so moving one changes nothing."""
        return {f"your {name} set": digest(list(map(astuple, self[name]))) for name in names}

    def stand_ins(self, names: Sequence[str]) -> list[str]:
        return [OWN_DATA, *super().stand_ins(names)]  # the sample's word vectors are made up

    def _split(self, items: list[Item], path: Path) -> tuple[list[Item], list[Item]]:
        """Items that offer the same warrants stay together, as COMP reads nothing else."""
        is_dev = split_off_dev([0] * len(items), [frozenset(x.warrants) for x in items], 0)
        train = [item for item, chosen in zip(items, is_dev, strict=True) if not chosen]
        dev = [item for item, chosen in zip(items, is_dev, strict=True) if chosen]
        if not dev:
            raise InputError(
                f"{path}: all its items have the same warrants, so no dev set can be split off; "
                "give other items than the test set's with --dev"
            )
        self.notes.tell(
            f"No --dev was given, so {len(dev):,} of the {len(items):,} items of {path} were "
            "split off as the dev set.",
            logging.INFO,
        )
        return train, dev


def _content(item: Item) -> tuple[str, str, frozenset[str]]:
    return item.claim, item.reason, frozenset(item.warrants)


def _named(items: list[Item]) -> list[Item]:
    """An answer file needs a one-word id for each item, so items without such ids are numbered."""
    ids = {item.id for item in items if len(item.id.split()) == 1 and not item.id.startswith("#")}
    if len(ids) == len(items):
        return items
    return [replace(item, id=str(number)) for number, item in enumerate(items, 1)]
