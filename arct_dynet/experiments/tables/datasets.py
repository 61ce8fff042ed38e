"""The tables that need no training run: sizes, negation, cue words and parameters."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arct_dynet.data import negation
from arct_dynet.data.cues import cues
from arct_dynet.data.item_sets import ItemSets
from arct_dynet.data.items import FILES, Item
from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.experiments.tables import published
from arct_dynet.models import count_parameters
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Row, Table
from experiment_kit.report.making import Fact
from experiment_kit.runs.departures import Departure

COUNTED = [name for name in FILES if name != "negated train"]
CUE_SETS, STRONGEST_CUES = ("train", "test", "adversarial test"), 10
NEGATION_SETS = ("Full", "Unbalanced, the authors' file", "Unbalanced, by the paper's rule")
GLOVE_DIMENSION = 300


def facts(sets: ItemSets) -> dict[str, Fact]:
    def fact(work_out: Callable[..., Any], names: Sequence[str]) -> Fact:
        return Fact(sets.files(names), lambda: work_out([sets[name] for name in names]))

    return {
        "arct sizes": fact(lambda every: list(map(len, every)), COUNTED),
        "arct negation": fact(_negations, ["train", "unbalanced"]),
        "arct cues": fact(_strongest_cues, CUE_SETS),
    }


def _negations(sets: Sequence[list[Item]]) -> dict[str, Any]:
    (train, unbalanced), rows = sets, []
    for items in (train, unbalanced, negation.unbalance(train)):
        negated, labels = negation.negations(items), np.array([item.label for item in items])
        counts = [int((negated[:, place] & (labels == place)).sum()) for place in (0, 1)]
        rows.append([negated.any(axis=1).mean(), *(x / len(items) for x in counts), *counts])
    return {"rows": rows, "by_parser": negation.has_parser()}


def _strongest_cues(sets: Sequence[list[Item]]) -> list[list[Any]]:
    """For each word, its cue in each set, or None where it never applies."""
    found = [{cue.word: cue for cue in cues(items)} for items in sets]
    return [[each.get(word) for each in found] for word in list(found[0])[:STRONGEST_CUES]]


def sizes(build: TableBuilder) -> Table:
    counts = zip(COUNTED, build.fact("arct sizes") or [None] * len(COUNTED), strict=True)
    rows: list[Row] = [[name, build.exact(x, published.ITEMS.get(name))] for name, x in counts]
    return Table("The number of items in each data set", ["Set", "Items"], rows)


def negations(build: TableBuilder) -> Table:
    found = build.fact("arct negation") or {"rows": [[None] * 5] * 3, "by_parser": True}
    if not found["by_parser"]:
        build.data_departures.append(Departure("word list"))
    rows: list[Row] = []
    for title, figures in zip(NEGATION_SETS, found["rows"], strict=True):
        paper = published.NEGATION if title == "Full" else [None] * 3
        shares = [build.exact(*pair, ".1%") for pair in zip(figures, paper, strict=False)]
        rows.append([title, *shares, *map(build.exact, figures[3:])])
    header = ["Training set", "With a negation", "Correct at 0", "Correct at 1"]
    note = (
        "“Correct at 0” is the share of all training items whose correct warrant is negated and "
        "stands in position 0, and “Items at 0” is their number."
    )
    return Table("Negation in the warrants", [*header, "Items at 0", "Items at 1"], rows, note)


def cue_words(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for found in build.fact("arct cues") or [[("", None, None, None)] * len(CUE_SETS)]:
        word, applicability, *_ = found[0]
        rows.append([word, build.exact(applicability)])
        for cue in found:
            rows[-1] += [build.exact(x, style=".3f") for x in cue[2:]] if cue else ["", ""]
    header = ["Word", "Applicability, train"]
    header += [f"{x}, {name}" for name in CUE_SETS for x in ("Productivity", "Coverage")]
    note = (
        "A word applies to an item if exactly one of its warrants has the word. Applicability "
        "counts those items, and coverage is their share of all items. Productivity is how often "
        "the warrant with the word is the correct one. The words are ranked on the training set, "
        "by coverage times the distance of productivity from 0.5."
    )
    return Table("The words that best give the answer away", header, rows, note)


def parameters(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for name in ("t512fwcomp", "t512fwcompc", "t640fwcomprw2", "t512fwlin", "compX", "r100fwinter"):
        count = count_parameters(EXPERIMENTS[name], GLOVE_DIMENSION)
        total = build.exact(count + published.WORD_VECTOR_VALUES, published.PARAMETERS.get(name))
        rows.append([name, build.exact(count), total])
    note = (
        "The counts are for word vectors with 300 dimensions. The paper's totals also include the "
        "1,632,000 values of the word vectors."
    )
    header = ["Experiment", "Without word vectors", "Counted as in the paper"]
    return Table("The number of parameters of each model", header, rows, note)
