"""Reading users' items, and saying what was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from arct_dynet.applied.scoring import GOLD_NAMES, OPTIONAL_ID, TEXT_NAMES, label_of
from arct_dynet.data.items import FIELDS, Item
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row
from experiment_kit.user_files.cleaning import clean

NAMES = {**TEXT_NAMES, "label": GOLD_NAMES}


def item_of(row: Row) -> Item:
    claim, reason, first, second = (clean(row.values[field]) for field in FIELDS)
    return Item(claim, reason, first, second, id=row.values.get("id", ""))


@dataclass(frozen=True)
class ItemReader:
    reading: ReaderOptions
    chosen: Mapping[str, str | None]  # the user's names for columns

    @classmethod
    def from_options(cls, reading: ReaderOptions, **columns: str | None) -> "ItemReader":
        return cls(reading, {name.removesuffix("_column"): x for name, x in columns.items()})

    def columns(self, *roles: str) -> list[Column]:
        return [Column(x, NAMES[x], self.chosen[x], f"--{x}-column") for x in (*FIELDS, *roles)]

    def labelled(self, path: Path) -> list[Item]:
        """The rows that have all four texts and a label, with their ids if the file has any."""
        items, incomplete = [], []
        with self.reading.open(path, [*self.columns("label"), OPTIONAL_ID]) as sheet:
            for row in sheet:
                item = item_of(row)
                if all(item.texts) and (label := label_of(row, self.reading.missing)):
                    items.append(replace(item, label=int(label)))
                else:
                    incomplete.append(row.place)
        if not items:
            raise InputError(f"{path}: no row has a claim, a reason, two warrants and a label")
        if incomplete:
            log.warning(
                f"Skipped {len(incomplete):,} row(s) that lack a claim, a reason, a warrant or a "
                f"label. The first is {incomplete[0]}."
            )
        log.info(f"{path}: {len(items):,} items, {sum(x.label for x in items):,} with label 1.")
        return items
