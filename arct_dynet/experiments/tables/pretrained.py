"""The table of our models on a pre-trained transformer."""

from collections.abc import Mapping

from arct_dynet.data.items import FILES
from arct_dynet.experiments import pretrained
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Cell, Table, TableRow
from experiment_kit.report.verdicts import not_run

TRAINED_ON = {"none": "nothing", "full": "train-full.txt", "negated": "train-adv-negated.csv"}
# Who, and their accuracy on the original and the adversarial test set (Niven and Kao 2019).
PUBLISHED = (("BERT-large, best run", "0.770", "0.533"), ("Untrained people", "0.798", "–"))


def transformers(build: Builder, reasons: Mapping[str, str]) -> Table:
    """`reasons` say why an experiment was left out."""

    def cells(name: str) -> list[Cell]:
        if absent := not_run(reasons[name]) if name in reasons else build.missing([name]):
            return [absent] * 5

        def cell(value: float, margin: float | None = None) -> Cell:
            text = f"{value:.3f}" + ("" if margin is None else f" ± {margin:.3f}")
            return Cell(text, value, margin, experiments=(name,))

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
        f"Ours, and no part of the paper: {pretrained.DEFAULT_MODEL.name}, frozen, alone or under "
        "a linear head. Dev is the adversarial dev set for nli-head-negated. Nothing in a run is "
        "random, so ± is half the 95% interval over items, with an item and its negated copy as "
        "one. The probe gives each item the claim and reason of the item half the set away.",
        f"{pretrained.PRETRAINING_CAVEAT} {pretrained.NEGATED_CAVEAT} The published figures are "
        "theirs (2019).",
    ]
    title = "A pre-trained NLI transformer, held out"
    files = [file for name in pretrained.TESTS.values() for file in FILES[name]]
    return build.table("arct-transformers", title, header, rows, notes, files)
