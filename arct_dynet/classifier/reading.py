"""Reading users' items, and saying what was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from arct_dynet.data.answers import GOLD_NAMES, TEXT_NAMES
from arct_dynet.data.items import FIELDS, Item, parse_label
from embeddings.tokens import clean
from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions, Row

NAMES = {**TEXT_NAMES, "label": GOLD_NAMES}


def item_of(row: Row) -> Item:
    claim, reason, first, second = (clean(row.values[field]) for field in FIELDS)
    return Item(claim, reason, first, second)


@dataclass(frozen=True)
class ItemReader:
    reading: ReaderOptions
    chosen: Mapping[str, str | None]  # the user's names for columns

    @classmethod
    def from_options(cls, reading: ReaderOptions, **columns: str | None) -> "ItemReader":
        return cls(reading, {name.removesuffix("_column"): x for name, x in columns.items()})

    def columns(self, *roles: str) -> list[Column]:
        return [Column(x, NAMES[x], self.chosen[x], f"--{x}-column") for x in (*FIELDS, *roles)]

    def labelled(self, path: Path, *, or_none: bool = False) -> list[Item]:
        """With `or_none`, a file that has no label at all gives no items, and a warning."""
        items, incomplete, has_label = [], 0, False
        *texts, labels = self.columns("label")
        with self.reading.open(path, [*texts, replace(labels, required=not or_none)]) as sheet:
            for row in sheet:
                has_label |= bool(cell := row.values.get("label"))
                if all((item := item_of(row)).texts) and cell:
                    items.append(replace(item, label=parse_label(row.place, cell)))
                else:
                    incomplete += 1
        if or_none and not has_label:
            log.warning(f"{path}: no labels to learn from; --label-column names their column.")
            return []
        if not items:
            raise InputError(f"{path}: no row has a claim, a reason, two warrants and a label")
        second = sum(item.label for item in items)
        log.info(
            f"{path}: {len(items):,} items, {len(items) - second:,} with label 0 and "
            f"{second:,} with label 1; "
            f"skipped {incomplete:,} incomplete and {sheet.empty_rows:,} empty rows."
        )
        return items
