"""Our experiments on a pre-trained NLI transformer, which need the extra `pretrained`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean
from typing import Any

import numpy as np

from arct_dynet import probe
from arct_dynet.applied.nli_scores import (
    HeadSettings,
    WarrantDifferences,
    are_correct,
    probabilities,
    train_head,
    warrant_differences,
)
from arct_dynet.data.items import Item
from arct_dynet.experiments.catalogue import CATALOGUE
from arct_dynet.experiments.source import ArctSource
from embeddings.pretrained import NliModel, backend
from experiment_kit.engine import Engine
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Row, Table, not_run, number
from experiment_kit.report.making import Paper
from experiment_kit.runs.experiments import Cost, Experiment
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Run
from experiment_kit.runs.settings import setting
from experiment_kit.runs.statistics import estimate

DEFAULT_MODEL = NliModel(
    "cross-encoder/nli-deberta-v3-base", "6c749ce3425cd33b46d187e45b92bbf96ee12ec7"
)
SPLITS = {  # each training set's files, by their role
    "none": {"dev": "dev"},
    "full": {"train": "train", "dev": "dev"},
    "negated": {"train": "negated train", "dev": "adversarial dev"},
}
TESTS = {"test": "test", "adversarial_test": "adversarial test"}
# For one core, if all three run: most of it is the transformer, and they share the test sets.
SECONDS = {"none": 500, "full": 350, "negated": 450}
TRAINED_ON = {"none": "nothing", "full": "train-full.txt", "negated": "train-adv-negated.csv"}
PRETRAINING_CAVEAT = "The transformer may have seen the task's text in pre-training."
NEGATED_CAVEAT = (
    "Niven and Kao warn that train-adv-negated.csv, in which the training claims are negated too, "
    "has cues of its own that span claim and warrant."
)


@dataclass(frozen=True)
class NliSettings(HeadSettings):
    nli_model: str = setting(
        DEFAULT_MODEL.name,
        "Transformer of the nli-… experiments: a name on huggingface.co, or a folder.",
    )
    training_set: str = "full"


EXPERIMENTS = {
    "nli-zero-shot": NliSettings(training_set="none"),
    "nli-head": NliSettings(),
    "nli-head-negated": NliSettings(training_set="negated"),
}


def transformer_of(settings: NliSettings, device: str) -> NliModel:
    if settings.nli_model == DEFAULT_MODEL.name:
        return replace(DEFAULT_MODEL, device=device)
    return NliModel.open(settings.nli_model, device=device)


def caveats(settings: NliSettings) -> list[str]:
    if settings.training_set == "negated":
        return [PRETRAINING_CAVEAT, NEGATED_CAVEAT]
    return [PRETRAINING_CAVEAT]


@dataclass(frozen=True)
class TransformerInputs:
    splits: dict[str, WarrantDifferences]
    originals: dict[str, list[str]]  # for each item of a test set, the one that it was made from


def prepare(model: NliModel, items: Mapping[str, list[Item]]) -> TransformerInputs:
    """The transformer runs here, where its progress shows, and not in the run's own process."""
    pairs = probe.with_strangers(items["test"])
    replaced = [replace(item, claim=other.claim, reason=other.reason) for item, other in pairs]
    tests = [role for role in TESTS if role in items]
    return TransformerInputs(
        {
            role: warrant_differences(model, each)
            for role, each in {**items, "replaced": replaced}.items()
        },
        {role: [item.id.removesuffix("-adversarial") for item in items[role]] for role in tests},
    )


def train_and_score(
    settings: NliSettings, inputs: TransformerInputs, seed: int, engine: Engine
) -> dict[str, Any]:
    splits, started = inputs.splits, time.process_time()
    head = train_head(settings, splits["train"], engine) if "train" in splits else None
    epochs = 0 if head is None else settings.max_epochs
    record = {"epochs": epochs, "kept_epoch": epochs, "cpu_seconds": time.process_time() - started}
    correct = {role: are_correct(head, each) for role, each in splits.items()}
    accuracies = {f"{role}_accuracy": float(each.mean()) for role, each in correct.items()}
    before, after = (probabilities(head, splits[role]) for role in ("test", "replaced"))
    changes = probe.changes(before, after, accuracies.pop("replaced_accuracy"))
    margins = {
        f"{role}_margin": margin(correct[role], ids) for role, ids in inputs.originals.items()
    }
    predictions = before.argmax(axis=1).tolist()
    return {**record, **accuracies, **margins, "probe": changes, "predictions": predictions}


def margin(correct: np.ndarray, originals: Sequence[str]) -> float | None:
    """Half the 95% interval over items. An item and its negated copy are one observation."""
    groups: dict[str, list[bool]] = {}
    for original, is_correct in zip(originals, correct.tolist(), strict=True):
        groups.setdefault(original, []).append(is_correct)
    return estimate(list(map(fmean, groups.values()))).margin


class NliSource(ArctSource):
    needs_transformer = True

    def __init__(self, options: Options, own: Mapping[str, list[Item]] | None = None) -> None:
        super().__init__(options, own)
        self._model, self._prepared = cache(transformer_of), cache(self._prepare)

    def splits(self, settings: NliSettings) -> dict[str, str]:
        return SPLITS[settings.training_set] | ({"test": "test"} if self.sets.own else TESTS)

    def cost(self, settings: NliSettings) -> Cost:
        remark = ", with the extra “pretrained” installed"
        return Cost(SECONDS[settings.training_set], remark=remark)

    def downloads(self, settings: NliSettings) -> list[str]:
        return self.data.downloadable(self.sets.files(self.splits(settings).values()))

    def preparation(self, settings: NliSettings) -> None:
        return None

    def arguments(self, settings: NliSettings) -> list[str]:
        return []

    def run(self, settings: NliSettings) -> Run:
        names, engine = list(self.splits(settings).values()), self.options.engine
        model = self._model(settings, engine.device)
        return Run(
            train_and_score,
            settings,
            Engine(engine.batching),  # The device is the transformer's, and not DyNet's.
            self.sets.checksums(names) | {model.name: model.revision},
            partial(self._prepared, settings),
            self.sets.departures(names),
        )

    def _prepare(self, settings: NliSettings) -> TransformerInputs:
        items = {role: self.sets[name] for role, name in self.splits(settings).items()}
        with backend.at_most_threads(self.options.jobs):
            return prepare(self._model(settings, self.options.engine.device), items)


def experiments(source: NliSource) -> dict[str, Experiment]:
    """One seed is enough, as nothing in these runs is random."""
    return {
        name: Experiment(name, usual, usual, 1, source).with_epoch_cap(source.options.max_epochs)
        for name, usual in EXPERIMENTS.items()
    }


def table(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for name, settings in EXPERIMENTS.items():
        cells = [not_run()] * 5
        for run in build.records(name)[:1]:
            tests = [number(run[f"{x}_accuracy"], run[f"{x}_margin"]) for x in TESTS]
            probed = [number(run["probe"][key]) for key in ("accuracy", "changed_predictions")]
            cells = [number(run["dev_accuracy"]), *tests, *probed]
        rows.append([name, TRAINED_ON[settings.training_set], *cells])
    header = ["Model", "Trained on", "Dev", "Original test", "Adversarial test"]
    header += ["Original test, argument replaced", "Share of answers changed"]
    note = (
        f"These models are ours, and no part of the paper. They use {DEFAULT_MODEL.name}, frozen, "
        "either as it is or under a trained linear layer. For nli-head-negated, dev is the "
        "adversarial dev set. Nothing in these runs is random, so each is made once, and ± is half "
        "the 95% interval over items. An item and its negated copy count as one. Niven and Kao "
        "(2019) report 0.770 and 0.533 for the best run of BERT-large, and 0.798 for untrained "
        f"people on the original test set. {PRETRAINING_CAVEAT} {NEGATED_CAVEAT}"
    )
    title = "Our addition: held-out accuracy of a transformer that was pre-trained on NLI"
    return Table(title, header, rows, note)


def added_to(paper: Paper) -> Paper:
    ours = experiments(NliSource(paper.options))
    are_planned = paper.options.profile in ("standard", "paper") and backend.is_installed()
    return replace(
        paper,
        parts={**paper.parts, "arct-transformers": table},
        catalogue=CATALOGUE._replace(named=[*CATALOGUE.named, *EXPERIMENTS.items()]),
        experiments=lambda results: paper.experiments(results) | ours,
        planned=[*paper.planned, *(ours if are_planned else [])],
    )
