"""Drawing rows for a person to label, and finding them again when the sheet comes back.

Each row of a sheet has a key such as `random-017-of-200-523-9f3a61c0`: how it was drawn, its place
in the draw, its text's alphabetical rank in the file, and a checksum of these and of all the file's
texts. So both may be sorted and renamed, but a sheet fits no other texts and no other kind of draw.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.spreadsheets import Column, ReaderOptions, Row, Sheet, open_sheet, undefuse
from experiment_kit.spreadsheets.columns import simplified
from experiment_kit.storage.files import digest
from issue_framing.analysis.predicted import PredictedRows, read_predicted
from issue_framing.data.label_files import SAMPLE_KEY as KEY
from issue_framing.data.labels import PREDICTION_NAMES

GOLD = Column("gold", ("gold",))
RANDOM_KEY = re.compile(r"(random-(\d{1,9})-of-(\d{1,9})-(\d{1,9}))-\w+")


class _Keys:
    def __init__(self, predicted: PredictedRows) -> None:
        self.texts = list(map(_plain, predicted.values["text"]))
        self.rows = sorted(predicted.with_text().tolist(), key=self.texts.__getitem__)
        self._checksum = digest([self.texts[row] for row in self.rows])

    def signed(self, key: str) -> str:
        return f"{key}-{digest([key, self._checksum])[:8]}"


def _plain(text: str) -> str:
    return " ".join(undefuse(text).split())


def draw_sheet(
    sheet: Sheet, size: int, uncertain: bool, seed: int
) -> tuple[list[str], list[list[Any]]]:
    """A header and rows, without predictions or earlier labels that could sway the person."""
    rows = list(sheet.rows_of_any_length())
    if not rows or not len((predicted := read_predicted(sheet, rows)).with_text()):
        raise InputError(f"{sheet.name}: no texts")
    keys = _Keys(predicted)
    ranks = np.random.default_rng(seed).permutation(len(keys.rows)).tolist()
    if uncertain:
        doubt = predicted.doubt()[keys.rows]
        if not doubt.any():
            raise InputError(f"{sheet.name}: --uncertain needs the p_… columns that predict writes")
        once = {keys.texts[keys.rows[rank]]: rank for rank in ranks}  # a copy teaches nothing
        ranks = sorted(once.values(), key=lambda rank: -doubt[rank])
    if len(ranks) < size:
        log.warning(f"{sheet.name} has only {len(ranks):,} texts, so all are drawn.")
    kind, size = "uncertain" if uncertain else "random", min(size, len(ranks))
    shown = [name == sheet.found["text"] or not _gives_away(name) for name in sheet.header]

    def line(key: str, cells: Sequence[Any], gold: str | None) -> list[Any]:
        return [key, *(cell for cell, show in zip(cells, shown, strict=True) if show), gold]

    drawn = [
        line(
            keys.signed(f"{kind}-{place:0{len(str(size))}}-of-{size}-{rank}"),
            rows[keys.rows[rank]].cells,
            None,
        )
        for place, rank in enumerate(ranks[:size], 1)
    ]
    return line(KEY.names[0], sheet.header, GOLD.names[0]), drawn


def _gives_away(column: str) -> bool:
    names = map(simplified, (*PREDICTION_NAMES, "evidence", *KEY.names))
    return column.startswith(("p_", "share_")) or simplified(re.sub(r"_\d$", "", column)) in names


def check_unlabelled(path: Path) -> None:
    """So that running `sample` again does not undo a person's work."""
    if not path.is_file():
        return
    try:
        with open_sheet(path, [GOLD]) as sheet:
            has_labels = any(x.values["gold"] for x in sheet.rows_of_any_length())
    except InputError:
        return
    if has_labels:
        raise InputError(f"{path}: already holds labels in column 'gold'; choose another file")


def is_filled(cell: str) -> bool:
    """R, pandas and a spreadsheet's look-up leave these in the rows that a join did not fill."""
    return cell not in ("", "NA", "<NA>", "NaN", "nan", "NULL", "null", "#N/A")


def refuse_uncertain(place: str, key: str) -> None:
    if key.startswith("uncertain"):
        raise InputError(
            f"{place}: drawn with --uncertain, so it is no random sample and cannot correct "
            "shares; train on it, and draw another without --uncertain"
        )


def read_sheet(
    path: Path, reading: ReaderOptions, text: Column, predicted: PredictedRows
) -> dict[int, str]:
    """The filled `gold` cells of a random sheet, by row number in `predicted`."""
    with reading.open(path, [KEY, GOLD, text]) as sheet:
        if "key" not in sheet.found:
            raise InputError(
                f"{path}: no column 'sample_key', so nothing shows that it is a random sheet from "
                f"`sample`; if you drew at random yourself, add the labels to {predicted.name} "
                "and give --gold-column"
            )
        rows = [x for x in sheet.rows_of_any_length() if x.values["key"] or x.values["gold"]]
    keys, cells, places, size, changed = _Keys(predicted), dict[int, str](), set[int](), 0, 0
    for row in rows:
        place, drawn, number = _locate(row, keys, predicted.name)
        size = max(size, drawn)
        if is_filled(label := row.values["gold"]):
            if cells.setdefault(number, label).lower() != label.lower():
                raise InputError(f"{row.place}: another row labels this text {cells[number]!r}")
            places.add(place)
            changed += _plain(row.values.get("text", keys.texts[number])) != keys.texts[number]
    if not cells:
        raise InputError(f"{path}: column {sheet.found['gold']!r} is empty; fill it in first")
    if changed > len(cells) / 2:
        log.warning(
            f"{path}: {changed:,} texts are not those drawn. If a column was sorted apart from "
            "'sample_key', the labels go to the wrong rows."
        )
    log.info(f"{path}: {len(cells):,} labelled rows, from a draw of {size:,}.")
    # The draw is in random order, so stopping early does no harm. Skipping rows may.
    if skipped := max(places) - len(places):
        log.warning(
            f"{path}: {skipped:,} rows were left unfilled or deleted. The intervals assume that "
            f"they are like the others; if not, a share may be {skipped / max(places):.1%} further "
            "off. Label them, with 'No frame' where none fits."
        )
    return cells


def _locate(row: Row, keys: _Keys, source: str) -> tuple[int, int, int]:
    """The row's place in the draw, the size of the draw, and the row's number in the file."""
    refuse_uncertain(row.place, key := row.values["key"])
    if not (parts := RANDOM_KEY.fullmatch(key)):
        raise InputError(f"{row.place}: has no key from `sample`; only drawn rows can be used")
    if keys.signed(parts[1]) != key:
        raise InputError(
            f"{row.place}: was not drawn from the texts of {source}; the key has been edited, or "
            "texts have been added, removed or changed since"
        )
    return int(parts[2]), int(parts[3]), keys.rows[int(parts[4])]
