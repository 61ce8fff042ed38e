"""Our experiments on a pre-trained NLI transformer, which need the extra `pretrained`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean
from typing import Any

import numpy as np

from arct_dynet.classifier.nli_scores import (
    Contrasts,
    HeadSettings,
    are_correct,
    contrasts,
    probabilities,
    train_head,
)
from arct_dynet.data.answers import write_answers
from arct_dynet.data.items import FILES, Item, read_split
from embeddings.pretrained import NliModel, backend
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log, require_one_of
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Study
from experiment_kit.runs.records import Run
from experiment_kit.runs.settings import setting
from experiment_kit.runs.statistics import estimate
from experiment_kit.storage import downloads

DEFAULT_MODEL = NliModel(
    "cross-encoder/nli-deberta-v3-base", "6c749ce3425cd33b46d187e45b92bbf96ee12ec7"
)
PROFILES = ("standard", "paper")
ALL_FILES = {**FILES, "negated train": ("arct-adversarial/train-adv-negated.csv",)}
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
    nli_model: str = setting(DEFAULT_MODEL.name, "For nli-…: a name on the hub, or a folder.")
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
    settings, departures = EXPERIMENTS[name], []
    if (cap := options.max_epochs) and cap < settings.max_epochs:
        settings = replace(settings, max_epochs=cap)
        departures.append(f"at most {cap} epoch(s)")
    return Experiment(name, settings, seeds, SECONDS[settings.training_set], tuple(departures))


def plan(options: Options) -> list[Experiment]:
    is_planned = options.profile in PROFILES and backend.is_installed()
    return [experiment(name, options) for name in EXPERIMENTS if is_planned]


def add_to_report(study: Study) -> dict[str, str]:
    """Make the runs of the study's profile, and say why any was left out."""
    options, reasons = study.options, {}
    for name in EXPERIMENTS:
        if options.profile not in PROFILES:
            command = options.command("arct", "tables", "--profile", PROFILES[0])
            reasons[name] = f"Not in this profile. To run, with the extra `pretrained`: {command}"
            continue
        try:
            make(study, experiment(name, options), options.engine.device)
        except InputError as error:  # which must not cost the paper its tables
            log.info(f"{name} is left out: {error}")
            reasons[name] = f"{error}."
    return reasons


def run_alone(planned: Experiment, options: Options) -> Study:
    """For `arct run`, which then needs neither word vectors nor a DyNet built for the GPU."""
    study = Study(replace(options, engine=Engine(options.engine.batching)))
    make(study, planned, options.engine.device)
    for record in study.results.records(planned.name)[:1]:
        identifiers = [item.id for item in read_split(study.data, "test")]
        write_answers(
            options.out / "answers" / planned.name / "answer.txt",
            dict(zip(identifiers, record["predictions"], strict=True)),
            "; ".join([planned.name, *study.results.stand_ins(planned.name)]),
        )
    return study


def caveats(settings: NliSettings) -> list[str]:
    return [PRETRAINING_CAVEAT, *[NEGATED_CAVEAT] * (settings.training_set == "negated")]


def make(study: Study, planned: Experiment, device: str) -> None:
    """The transformer runs here, on `device`, and only if a run has no record yet."""
    settings, data = planned.settings, study.data
    model = replace(DEFAULT_MODEL, device=device)
    if settings.nli_model != model.name:
        model = NliModel.open(settings.nli_model, device=device)
    splits = SPLITS[settings.training_set] | TESTS
    files = [file for name in splits.values() for file in ALL_FILES[name]]
    downloads.fetch(data.downloadable(files))
    items = {role: read_split(data, name, ALL_FILES) for role, name in splits.items()}
    run = partial(
        Run,
        name=planned.name,
        function=train_and_score,
        settings=settings,
        engine=Engine(study.options.engine.batching),
        checksums=data.checksums(files) | {model.name: model.revision},
        inputs=cache(partial(_inputs, model, items)),
        stand_ins=tuple(data.stand_ins(files)),
    )
    study.gather([planned], lambda _, seed: run(seed=seed))


@dataclass(frozen=True)
class Inputs:
    splits: dict[str, Contrasts]
    originals: dict[str, list[str]]  # for each item of a test set, the one that it was made from


def _inputs(model: NliModel, items: Mapping[str, list[Item]]) -> Inputs:
    test, half = items["test"], len(items["test"]) // 2
    replaced = [
        replace(item, claim=other.claim, reason=other.reason)
        for item, other in zip(test, test[half:] + test[:half], strict=True)
    ]
    return Inputs(
        {role: contrasts(model, each) for role, each in {**items, "replaced": replaced}.items()},
        {role: [item.id.removesuffix("-adversarial") for item in items[role]] for role in TESTS},
    )


def train_and_score(
    settings: NliSettings, inputs: Inputs, seed: int, engine: Engine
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
    margins = {f"{role}_margin": margin(correct[role], inputs.originals[role]) for role in TESTS}
    predictions = before.argmax(axis=1).tolist()
    return {**record, **accuracies, **margins, "probe": probe, "predictions": predictions}


def margin(correct: np.ndarray, originals: Sequence[str]) -> float | None:
    """Half the 95% interval over items. An item and its negated copy are one observation."""
    groups: dict[str, list[bool]] = {}
    for original, is_correct in zip(originals, correct.tolist(), strict=True):
        groups.setdefault(original, []).append(is_correct)
    return estimate(list(map(fmean, groups.values()))).margin
