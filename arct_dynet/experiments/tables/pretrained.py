"""The table of our models on a pre-trained transformer."""

from collections.abc import Mapping

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.experiments.tables.terms import with_terms
from experiment_kit.report.builder import TableBuilder, number_cell
from experiment_kit.report.content import Cell, Table, TableRow
from experiment_kit.report.verdicts import not_run

TRAINED_ON = {"none": "nothing", "full": "train-full.txt", "negated": "train-adv-negated.csv"}
# Published accuracies on the original and the adversarial test set (Niven and Kao 2019).
PUBLISHED = (("BERT-large, best run", "0.770", "0.533"), ("Untrained people", "0.798", "–"))


def transformers(build: TableBuilder, reasons: Mapping[str, str]) -> Table:
    """Make the table. `reasons` gives the error for each experiment that could not be run."""

    def cells(name: str) -> list[Cell]:
        if absent := build.missing([name]):
            return [not_run(reasons[name]) if name in reasons else absent] * 5

        def cell(value: float, margin: float | None = None) -> Cell:
            return number_cell(value, margin, experiments=[name])

        record = build.results.records(name)[0]
        return [
            cell(record["dev_accuracy"]),
            *(cell(record[f"{x}_accuracy"], record[f"{x}_margin"]) for x in pretrained.TESTS),
            *(cell(record["probe"][key]) for key in ("accuracy", "changed_predictions")),
        ]

    rows: list[TableRow] = [
        [name, TRAINED_ON[settings.training_set], *cells(name)]
        for name, settings in pretrained.EXPERIMENTS.items()
    ]
    rows += [[f"Published: {who}", "–", "–", *scores, "–", "–"] for who, *scores in PUBLISHED]
    header = ["Model", "Trained on", "Dev", "Original test", "Adversarial test"]
    header += ["Original test, argument replaced", "Share of answers changed"]
    notes = [
        f"These models are ours, and no part of the paper. They use {pretrained.DEFAULT_MODEL.name}"
        ", frozen, either as it is or under a trained linear layer. For nli-head-negated, dev is "
        "the adversarial dev set. To replace the argument, we give each test item the claim and "
        "reason of an unrelated item.",
        "Nothing in these runs is random, so each is made once, and ± is half the 95% interval "
        "over items. An item and its negated copy count as one. The published figures are from "
        f"Niven and Kao (2019). {pretrained.PRETRAINING_CAVEAT} {pretrained.NEGATED_CAVEAT}",
    ]
    title = "Held-out accuracy of a transformer that was pre-trained on NLI"
    return with_terms(build.table("arct-transformers", title, header, rows, notes))
