"""Drawing rows for a person to label, and finding them again when the sheet comes back.

Each row of a sheet has a key such as `random-017-of-200-523-9f3a61c0`. It gives the kind of draw,
the row's place in it, its text's alphabetical rank in the file, and a checksum of these and of all
the file's texts. So both files may be sorted and renamed, but a sheet fits no other texts. After a
draw by groups, a part such as `g2n4500` before the checksum gives the row's group and its size.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import digest
from experiment_kit.user_files import Column, Row, Sheet, unescape_formula
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.pairing import row_key
from experiment_kit.user_files.predictions import MODEL_KIND
from issue_framing.applied.analysis.groups import Grouping, Groups, listed
from issue_framing.applied.analysis.predicted import PredictedRows, read_predicted
from issue_framing.applied.label_files import SAMPLE_KEY
from issue_framing.applied.labels import (
    NO_FRAME,
    PREDICTION_NAMES,
    is_catch_all,
    is_missing_label,
    means_no_frame,
)
from issue_framing.applied.model_output import COPY_NUMBER, holds_probabilities

GOLD = Column("gold", ("gold",))
RANDOM_KEY = re.compile(
    r"(?P<signed>random-(?P<place>\d{1,9})-of-(?P<size>\d{1,9})-(?P<rank>\d{1,9})"
    r"(-(?P<group>g\d{1,9}n(?P<group_size>\d{1,9})))?)-\w+"
)


class DrawnSheet(NamedTuple):
    header: list[str]
    rows: list[list[Any]]
    no_frame: str  # what the person should write where no frame fits


class FilledCells(NamedTuple):
    """A person's cells and the keys beside them, by row number in the predicted file."""

    labels: dict[int, str]
    keys: dict[int, str]


class _RankedTexts:
    """A file's texts in alphabetical order, which does not change when the file is sorted."""

    def __init__(self, predicted: PredictedRows) -> None:
        self.texts = [" ".join(unescape_formula(text).split()) for text in predicted.values["text"]]
        self.rows = sorted(predicted.with_text().tolist(), key=self.texts.__getitem__)
        self._checksum = digest([self.texts[row] for row in self.rows])

    def signed(self, key: str) -> str:
        return f"{key}-{digest([key, self._checksum])[:8]}"


def draw_sheet(
    sheet: Sheet, size: int, uncertain: bool, seed: int, grouping: Grouping
) -> DrawnSheet:
    """Draw rows, and leave out the predictions and earlier labels that could sway the person."""
    rows = list(sheet.rows_of_any_length())
    predicted = read_predicted(sheet, rows)
    ranked = _RankedTexts(predicted)
    if not ranked.rows:
        raise InputError(f"{sheet.name}: no texts")
    ranks = np.random.default_rng(seed).permutation(len(ranked.rows)).tolist()
    if uncertain:
        ranks = _most_uncertain_first(ranks, ranked, predicted)
    if len(ranks) < size:
        log.warning(f"{sheet.name} has only {len(ranks):,} texts, so all are drawn.")
    if grouping.by:
        groups = grouping.apply(sheet, predicted.values, len(rows))
        drawn = _equally_from_groups(ranks, ranked, groups, size)
    else:
        drawn = [(rank, str(rank)) for rank in ranks[:size]]

    shown = [
        position
        for position, name in enumerate(sheet.header)
        if name == sheet.found["text"] or not _gives_away(name)
    ]
    kind, digits = "uncertain" if uncertain else "random", len(str(len(drawn)))
    lines = []
    for place, (rank, ending) in enumerate(drawn, 1):
        key = ranked.signed(f"{kind}-{place:0{digits}}-of-{len(drawn)}-{ending}")
        cells = rows[ranked.rows[rank]].cells
        lines.append([key, *(cells[position] for position in shown), None])
    header = [SAMPLE_KEY.names[0], *(sheet.header[position] for position in shown), GOLD.names[0]]
    names = [*filter(means_no_frame, predicted.frames), *filter(is_catch_all, predicted.frames)]
    return DrawnSheet(header, lines, names[0] if names else NO_FRAME)


def _most_uncertain_first(
    ranks: list[int], ranked: _RankedTexts, predicted: PredictedRows
) -> list[int]:
    uncertainty = predicted.uncertainty()[ranked.rows]
    if not uncertainty.any():
        raise InputError(f"{predicted.name}: --uncertain needs the p_… columns that predict writes")
    # A second copy of a text would teach the model nothing.
    distinct = {ranked.texts[ranked.rows[rank]]: rank for rank in ranks}
    return sorted(distinct.values(), key=lambda rank: -uncertainty[rank])


def _equally_from_groups(
    ranks: list[int], ranked: _RankedTexts, groups: Groups, size: int
) -> list[tuple[int, str]]:
    """Each drawn rank and the ending of its key.

    The groups take turns, so the sample is still balanced if the person stops early.
    """
    group_of = {row: group for group, rows in groups.rows.items() for row in rows}
    members: dict[str, list[int]] = {}
    for rank in ranks:
        members.setdefault(group_of[ranked.rows[rank]], []).append(rank)
    if size < len(members):
        raise InputError(f"--size {size} is too small for {len(members):,} groups, a row from each")
    queues = [
        [(rank, f"{rank}-g{number}n{len(each)}") for rank in each]
        for number, each in enumerate(members.values(), 1)
    ]
    drawn: list[tuple[int, str]] = []
    turns = 0
    for turn in zip_longest(*queues):
        taken = list(filter(None, turn))
        if len(drawn) + len(taken) > size:
            break
        drawn += taken
        turns += 1
    message = f"Drew {turns:,} rows from each of {len(members):,} groups"
    if small := [f"{name} has {len(each)}" for name, each in members.items() if len(each) < turns]:
        message += f", or all rows where there are fewer: {listed(small)}"
    log.info(f"{message}.")
    return drawn


def _gives_away(column: str) -> bool:
    names = map(simplified, (*PREDICTION_NAMES, "evidence", MODEL_KIND, *SAMPLE_KEY.names))
    if holds_probabilities(column) or column.lower().startswith("share_"):
        return True
    return simplified(COPY_NUMBER.sub("", column)) in names


def read_gold_column(predicted: PredictedRows) -> FilledCells:
    """The filled cells of the predicted file's own column with the role `gold`."""
    cells = predicted.values["gold"]
    rows = [row for row in predicted.with_text().tolist() if _is_filled(cells[row])]
    keys = {row: predicted.values["key"][row] for row in rows if "key" in predicted.values}
    for row, key in keys.items():
        _refuse_uncertain(f"{predicted.name}, row {row + 1}", key)
    return FilledCells({row: cells[row] for row in rows}, keys)


def read_filled_sheet(sheet: Sheet, predicted: PredictedRows) -> FilledCells:
    """The filled cells of a random sheet, which was opened with its key, gold and text columns."""
    if "key" not in sheet.found:
        raise InputError(
            f"{sheet.name}: no column 'sample_key', so nothing shows that it is a random sheet "
            f"from `sample`; if you drew at random yourself, add the labels to {predicted.name} "
            "and give --gold-column"
        )
    ranked, filled = _RankedTexts(predicted), FilledCells({}, {})
    labelled: list[tuple[Row, int]] = []
    places, size = set[int](), 0
    for row in sheet.rows_of_any_length():
        label = row.values["gold"]
        if not row.values["key"] and not _is_filled(label):
            continue
        key = _checked_key(row, ranked, predicted.name)
        size = max(size, int(key["size"]))
        if _is_filled(label):
            number = ranked.rows[int(key["rank"])]
            labelled.append((row, number))
            places.add(int(key["place"]))
            filled.keys[number] = row.values["key"]
            if (earlier := filled.labels.setdefault(number, label)).lower() != label.lower():
                raise InputError(f"{row.place}: another row labels this text {earlier!r}")
    if not labelled:
        raise InputError(f"{sheet.name}: column {sheet.found['gold']!r} is empty; fill it in first")
    _check_texts(sheet, labelled, ranked)
    log.info(f"{sheet.name}: {len(filled.labels):,} labelled rows, from a draw of {size:,}.")
    # The draw is in random order, so stopping early does no harm. Skipping rows may.
    if skipped := max(places) - len(places):
        log.warning(
            f"{sheet.name}: {skipped:,} rows were left unfilled or deleted. The intervals assume "
            f"that they are like the others; if not, a share may be {skipped / max(places):.1%} "
            "further off. Label them, with 'No frame' where no frame fits."
        )
    return filled


def _is_filled(cell: str) -> bool:
    return not is_missing_label(cell)


def _refuse_uncertain(place: str, key: str) -> None:
    if key.startswith("uncertain"):
        raise InputError(
            f"{place}: drawn with --uncertain, so it is not a random sample and cannot correct "
            "shares; train on it, and draw another without --uncertain"
        )


def _checked_key(row: Row, ranked: _RankedTexts, source: str) -> re.Match[str]:
    _refuse_uncertain(row.place, row.values["key"])
    if not (key := RANDOM_KEY.fullmatch(row.values["key"])):
        raise InputError(f"{row.place}: has no key from `sample`; only drawn rows can be used")
    if ranked.signed(key["signed"]) != key[0]:
        raise InputError(
            f"{row.place}: was not drawn from the texts of {source}; the key has been edited, or "
            "texts have been added, removed or changed since"
        )
    return key


def _check_texts(sheet: Sheet, labelled: Sequence[tuple[Row, int]], ranked: _RankedTexts) -> None:
    """Check that each label stands beside the text that its key names.

    If the key and the text name different rows, nothing tells which of them the label belongs to.
    """
    if "text" not in sheet.found:
        log.warning(f"{sheet.name}: has no text column, so its keys cannot be checked for slips.")
        return
    changed = [
        row
        for row, number in labelled
        if row_key(row.values["text"]) != row_key(ranked.texts[number])
    ]
    if not changed:
        return
    texts = {row_key(ranked.texts[row]) for row in ranked.rows}
    if slipped := [row for row in changed if row_key(row.values["text"]) in texts]:
        raise InputError(
            f"{slipped[0].place}: the text belongs to another sample_key, as in {len(slipped):,} "
            "labelled rows in all, so cells were moved or sorted apart from their row; put each "
            "key and label back beside its text (the same `sample` command shows the keys)"
        )
    log.warning(
        f"{changed[0].place}: the text is not the one that was drawn, as in {len(changed):,} "
        "labelled rows in all. It is taken to have been edited, so the label goes by its key."
    )


def weights_from_keys(keys: Mapping[int, str], predicted: PredictedRows) -> dict[int, float] | None:
    """How many unlabelled texts each labelled row stands for, if the rows were drawn by groups."""
    matches = {row: RANDOM_KEY.fullmatch(key) for row, key in keys.items()}
    groups = {row: key for row, key in matches.items() if key and key["group"]}
    if not groups:
        return None
    sizes = {key["group"]: int(key["group_size"]) for key in groups.values()}
    covered, texts = sum(sizes.values()), len(predicted.with_text())
    if len(groups) < len(keys) or covered > texts:
        raise InputError(
            f"{predicted.name}: the labelled rows are not all from one draw by groups of these "
            "texts, so they cannot be weighted; use the labels of one sheet"
        )
    if covered < texts:
        raise InputError(
            f"{predicted.name}: the sample was drawn by groups, but {texts - covered:,} texts are "
            "in groups with no labelled row; label some rows of every group"
        )
    counts = Counter(key["group"] for key in groups.values())
    return {row: sizes[key["group"]] / counts[key["group"]] - 1 for row, key in groups.items()}
