"""The tables that need no training run: sizes, negation, cue words and parameters."""

import numpy as np

from arct_dynet.data import negation
from arct_dynet.data.cues import cues
from arct_dynet.data.items import FILES, Item, read_split
from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.experiments.tables import published
from arct_dynet.experiments.tables.terms import with_terms
from arct_dynet.models import count_parameters
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import Table, TableRow
from experiment_kit.report.verdicts import exact

STRONGEST_CUES = 10
GLOVE_DIMENSION = 300


def sizes(build: TableBuilder) -> Table:
    files = [file for names in FILES.values() for file in names]
    stand_ins = build.data.stand_ins(files)
    rows: list[TableRow] = [
        [split, exact(len(read_split(build.data, split)), published.ITEMS.get(split), stand_ins)]
        for split in FILES
    ]
    return build.table(
        "arct-sizes", "The number of items in each data set", ["Set", "Items"], rows, files=files
    )


def negations(build: TableBuilder) -> Table:
    files = [*FILES["train"], *FILES["unbalanced"]]
    stand_ins = build.data.stand_ins(files)
    if not negation.has_parser():
        stand_ins.append("a word list for spaCy's parser")

    def row(title: str, items: list[Item], *paper: str | None) -> TableRow:
        negated, labels = negation.negations(items), np.array([item.label for item in items])
        counts = [int((negated[:, place] & (labels == place)).sum()) for place in (0, 1)]
        shares = [float(negated.any(axis=1).mean()), *(count / len(items) for count in counts)]
        pairs = zip(shares, paper or [None] * 3, strict=True)
        return [title, *(exact(*pair, stand_ins, ".1%") for pair in pairs), *map(exact, counts)]

    train = read_split(build.data, "train")
    rows = [
        row("Full", train, published.WITH_NEGATION, *published.NEGATED_CORRECT),
        row("Unbalanced, the authors' file", read_split(build.data, "unbalanced")),
        row("Unbalanced, by the paper's rule", negation.unbalance(train)),
    ]
    header = ["Training set", "With a negation", "Correct at 0"]
    header += ["Correct at 1", "Items at 0", "Items at 1"]
    notes = [
        "“Correct at 0” is the share of all training items whose correct warrant is negated and "
        "stands in position 0, and “Items at 0” is their number. The detector of negation is "
        f"{negation.detector_name()}."
    ]
    return build.table("arct-negation", "Negation in the warrants", header, rows, notes, files)


def cue_words(build: TableBuilder) -> Table:
    splits = ("train", "test", "adversarial test")
    train, *others = (cues(read_split(build.data, split)) for split in splits)
    rows: list[TableRow] = []
    for cue in train[:STRONGEST_CUES]:
        row: TableRow = [cue.word, exact(cue.applicability)]
        for found in (train, *others):
            same = next((each for each in found if each.word == cue.word), None)
            row += [exact(x, style=".3f") for x in same[2:]] if same else ["", ""]
        rows.append(row)
    header = ["Word", "Applicability, train"]
    header += [f"{x}, {split}" for split in splits for x in ("Productivity", "Coverage")]
    notes = [
        "A word applies to an item if exactly one of its warrants has the word. Applicability "
        "counts those items, and coverage is their share of all items. Productivity is how often "
        "the warrant with the word is the correct one. The words are ranked on the training set, "
        "by coverage times the distance of productivity from 0.5."
    ]
    files = [file for split in splits for file in FILES[split]]
    return build.table(
        "arct-cues", "The words that best give the answer away", header, rows, notes, files
    )


def parameters(build: TableBuilder) -> Table:
    rows: list[TableRow] = []
    for name in ("t512fwcomp", "t512fwcompc", "t640fwcomprw2", "t512fwlin", "compX", "r100fwinter"):
        count = count_parameters(EXPERIMENTS[name], GLOVE_DIMENSION)
        paper = published.PARAMETERS.get(EXPERIMENTS[name].model) if "512" in name else None
        rows.append([name, exact(count), exact(count + published.WORD_VECTOR_VALUES, paper)])
    notes = [
        "The counts are for word vectors with 300 dimensions. The paper's totals also include the "
        "1,632,000 values of the word vectors."
    ]
    header = ["Experiment", "Without word vectors", "Counted as in the paper"]
    title = "The number of parameters of each model"
    return with_terms(build.table("arct-parameters", title, header, rows, notes))
