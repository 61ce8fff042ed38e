"""Our experiments on a pre-trained NLI transformer, which need the extra `pretrained`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from arct_dynet.applied.nli_scores import (
    HeadSettings,
    WarrantDifferences,
    are_correct,
    probabilities,
    train_head,
    warrant_differences,
)
from arct_dynet.data.items import Item
from embeddings.pretrained import NliModel
from experiment_kit.engine import Engine
from experiment_kit.errors import require_one_of
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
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
COLUMNS = {
    "dev": ("dev_accuracy",),
    "test, held out": ("test_accuracy",),
    "adversarial test": ("adversarial_test_accuracy",),
    "test, argument replaced": ("probe", "accuracy"),
}
KEYS = (
    *("train_accuracy", "dev_accuracy", "test_accuracy", "test_margin"),
    *("adversarial_test_accuracy", "adversarial_test_margin", "probe"),
    "published_protocol_test_accuracy",  # always null: these are only ever scored held out
)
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

    def __post_init__(self) -> None:
        super().__post_init__()
        require_one_of("training set", self.training_set, SPLITS)


EXPERIMENTS = {
    "nli-zero-shot": NliSettings(training_set="none"),
    "nli-head": NliSettings(),
    "nli-head-negated": NliSettings(training_set="negated"),
}


def experiment(name: str, options: Options, seeds: int = 1) -> Experiment:
    """One seed is enough, as nothing in these runs is random."""
    settings = EXPERIMENTS[name]
    seconds = SECONDS[settings.training_set]
    planned = Experiment(name, settings, seeds, seconds, needs_transformer=True)
    return planned.with_epoch_cap(options.max_epochs)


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
    test, half = items["test"], len(items["test"]) // 2
    replaced = [
        replace(item, claim=other.claim, reason=other.reason)
        for item, other in zip(test, test[half:] + test[:half], strict=True)
    ]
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
    probe = {
        "accuracy": accuracies.pop("replaced_accuracy"),
        "largest_change": float(np.abs(after - before).max()),
        "changed_predictions": float(np.mean(after.argmax(axis=1) != before.argmax(axis=1))),
    }
    margins = {
        f"{role}_margin": margin(correct[role], ids) for role, ids in inputs.originals.items()
    }
    predictions = before.argmax(axis=1).tolist()
    return {**record, **accuracies, **margins, "probe": probe, "predictions": predictions}


def margin(correct: np.ndarray, originals: Sequence[str]) -> float | None:
    """Half the 95% interval over items. An item and its negated copy are one observation."""
    groups: dict[str, list[bool]] = {}
    for original, is_correct in zip(originals, correct.tolist(), strict=True):
        groups.setdefault(original, []).append(is_correct)
    return estimate(list(map(fmean, groups.values()))).margin
