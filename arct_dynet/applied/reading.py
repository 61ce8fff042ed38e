"""Reading users' items, and saying what was read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from arct_dynet.applied.scoring import GOLD_NAMES, TEXT_NAMES
from arct_dynet.data.answers import parse_label
from arct_dynet.data.items import FIELDS, Item
from embeddings.tokens import clean
from experiment_kit.errors import InputError, log
from experiment_kit.user_files import Column, ReaderOptions, Row, is_missing

NAMES = {**TEXT_NAMES, "label": GOLD_NAMES}
OPTIONAL_ID = Column("id", ("id",), required=False)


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

    def labelled(self, path: Path, *, labels_optional: bool = False) -> list[Item]:
        """The rows that have all four texts and a label, with their ids if the file has any.

        With `labels_optional`, a file that has no label at all gives a warning and no items.
        """
        items, incomplete, has_label = [], [], False
        *texts, labels = self.columns("label")
        wanted = [*texts, replace(labels, required=not labels_optional), OPTIONAL_ID]
        with self.reading.open(path, wanted) as sheet:
            for row in sheet:
                item, cell = item_of(row), row.values.get("label", "")
                is_labelled = not is_missing(cell)
                has_label = has_label or is_labelled
                if is_labelled and all(item.texts):
                    label = parse_label(row.place, cell)
                    items.append(replace(item, label=label, id=row.values.get("id", "")))
                else:
                    incomplete.append(row.place)
        if labels_optional and not has_label:
            log.warning(f"{path}: no labels to learn from; --label-column names their column.")
            return []
        if not items:
            raise InputError(f"{path}: no row has a claim, a reason, two warrants and a label")
        if incomplete:
            log.warning(
                f"Skipped {len(incomplete):,} row(s) that lack a claim, a reason, a warrant or a "
                f"label. The first is {incomplete[0]}."
            )
        second = sum(item.label for item in items)
        empty = f" Skipped {sheet.empty_rows:,} empty row(s)." if sheet.empty_rows else ""
        log.info(
            f"{path}: {len(items):,} items, {len(items) - second:,} with label 0 and "
            f"{second:,} with label 1.{empty}"
        )
        return items
