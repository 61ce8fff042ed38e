"""Drawing rows for a person to label, and the keys by which they are found again.

Each row of a sheet has a key such as `random-017-of-200-523-9f3a61c0`. It gives the kind of draw,
the row's place in it, its text's alphabetical rank in the file, and a checksum of these and of all
the file's texts. So both files may be sorted and renamed, but a sheet fits no other texts. After a
draw by groups, a part such as `g2n4500` before the checksum gives the row's group and its size.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.storage.files import digest
from experiment_kit.user_files import Column, Sheet, unescape_formula
from experiment_kit.user_files.cells import as_text
from experiment_kit.user_files.columns import simplified
from experiment_kit.user_files.predictions import MODEL_KIND, TRAINED_ON
from issue_framing.applied.analysis.groups import Grouping, Groups
from issue_framing.applied.labels import PREDICTION_NAMES
from issue_framing.applied.model_output import (
    COPY_NUMBER,
    EVIDENCE,
    PROBABILITY,
    PredictedRows,
    read_predicted,
)

GOLD = Column("gold", ("gold",))
RANDOM_KEY = re.compile(
    r"(?P<signed>random-(?P<place>\d{1,9})-of-\d{1,9}-(?P<rank>\d{1,9})"
    r"(-g(?P<group>\d{1,9})n(?P<size>\d{1,9}))?)-\w+"
)
HIDDEN = (*PREDICTION_NAMES, EVIDENCE, MODEL_KIND, TRAINED_ON, "sample_key")


class DrawnGroup(NamedTuple):
    number: int  # 0 if the rows were not drawn by groups
    size: int


class RankedTexts:
    """A file's texts in alphabetical order, which does not change when the file is sorted."""

    def __init__(self, predicted: PredictedRows) -> None:
        texts = [" ".join(unescape_formula(text).split()) for text in predicted.values["text"]]
        self.rows = sorted(np.flatnonzero(predicted.has_text()).tolist(), key=texts.__getitem__)
        self.texts = [texts[row] for row in self.rows]
        self._checksum = digest(self.texts)

    def signed(self, key: str) -> str:
        return f"{key}-{digest([key, self._checksum])[:8]}"


def draw_sheet(
    sheet: Sheet, size: int, uncertain: bool, seed: int | None, grouping: Grouping
) -> tuple[list[str], list[list[Any]], int]:
    """Return a header, the drawn rows and the seed. What could sway the person is left out."""
    rows = list(sheet.rows_of_any_length())
    predicted = read_predicted(sheet, rows)
    ranked = RankedTexts(predicted)
    if seed is None:  # New predictions then give a new draw, and not the rows that were learnt.
        seed = int(digest(sorted(as_text(row.cells) for row in rows))[:7], 16)
    ranks = np.random.default_rng(seed).permutation(len(ranked.rows)).tolist()
    if uncertain:
        ranks = _most_uncertain_first(ranks, ranked, predicted)
    if grouping.by:
        drawn = _equally_from_groups(ranks, ranked, grouping.apply(sheet, predicted), size)
    else:
        drawn = [(rank, "") for rank in ranks[:size]]

    text = sheet.found["text"]
    shown = [at for at, name in enumerate(sheet.header) if name == text or not _gives_away(name)]
    kind, digits = "uncertain" if uncertain else "random", len(str(len(drawn)))
    lines = []
    for place, (rank, group) in enumerate(drawn, 1):
        key = ranked.signed(f"{kind}-{place:0{digits}}-of-{len(drawn)}-{rank}{group}")
        lines.append([key, *(rows[ranked.rows[rank]].cells[at] for at in shown), None])
    return ["sample_key", *(sheet.header[at] for at in shown), "gold"], lines, seed


def _most_uncertain_first(
    ranks: list[int], ranked: RankedTexts, predicted: PredictedRows
) -> list[int]:
    """By how near the two likeliest frames are, or for a multi-label model any frame to a half."""
    probabilities = predicted.probabilities[ranked.rows]
    if np.isin(probabilities, (0, 1)).all():
        raise InputError(f"{predicted.name}: --uncertain needs the p_… columns that predict writes")
    if predicted.multi_label:
        margins = np.abs(probabilities - 0.5).min(axis=1)
    else:
        margins = np.ptp(np.sort(probabilities)[:, -2:], axis=1)
    margins[~predicted.was_read[ranked.rows]] = 1
    distinct = {ranked.texts[rank]: rank for rank in ranks}  # A second copy would teach nothing.
    return sorted(distinct.values(), key=margins.__getitem__)


def _equally_from_groups(
    ranks: list[int], ranked: RankedTexts, groups: Groups, size: int
) -> list[tuple[int, str]]:
    """Each drawn rank, and the part of its key that gives its group.

    The groups take turns, so the sample is still balanced if the person stops early.
    """
    members: dict[int, list[int]] = {}
    for rank in ranks:
        members.setdefault(groups.numbers[ranked.rows[rank]], []).append(rank)
    if size < len(members):
        raise InputError(f"--size {size} is too small for {len(members):,} groups, a row from each")
    queues = [
        [(rank, f"-g{number}n{len(each)}") for rank in each]
        for number, each in enumerate(members.values(), 1)
    ]
    drawn: list[tuple[int, str]] = []
    for turn in zip_longest(*queues):
        taken = list(filter(None, turn))
        if len(drawn) + len(taken) > size:
            break
        drawn += taken
    return drawn


def _gives_away(column: str) -> bool:
    is_hidden = simplified(COPY_NUMBER.sub("", column)) in map(simplified, HIDDEN)
    return is_hidden or bool(PROBABILITY.match(column)) or column.lower().startswith("share_")


def drawn_groups(keys: Sequence[tuple[str, str]]) -> list[DrawnGroup]:
    """The group from which each row was drawn, given its place in a file and its key, if any."""
    groups = []
    for place, key in keys:
        if key.startswith("uncertain"):
            raise InputError(
                f"{place}: drawn with --uncertain, so it is not a random sample; train on it, and "
                "draw another without --uncertain"
            )
        match = RANDOM_KEY.fullmatch(key)
        numbers = match.group("group", "size") if match and match["group"] else (0, 1)
        groups.append(DrawnGroup(*map(int, numbers)))
        if bool(groups[-1].number) != bool(groups[0].number):
            raise InputError(
                f"{place}: the labelled rows are not all from one draw by groups, so they cannot "
                "be weighted; use the labels of one sheet"
            )
    return groups
