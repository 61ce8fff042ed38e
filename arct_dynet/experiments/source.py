"""What each ARCT experiment reads, and the function that runs it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from arct_dynet.data import negation
from arct_dynet.data.inputs import Inputs, encode
from arct_dynet.data.item_sets import ItemSets
from arct_dynet.data.items import FIELDS, Item
from arct_dynet.experiments.transfer import Encoders, encoder_seconds
from arct_dynet.experiments.vectors import ExperimentVectors
from arct_dynet.models import MODELS
from arct_dynet.settings import Settings
from embeddings.vectors.vocabulary import arct_boundaries
from experiment_kit.engine import Engine
from experiment_kit.errors import log
from experiment_kit.runs.experiments import Cost, ItemRow, Source
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Run
from experiment_kit.runs.study import duration
from experiment_kit.runs.sweeps import WorkItem
from experiment_kit.storage import downloads

TASK_ITEMS = 1210  # in the training set that our estimates of time are for


def run_model(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, keep_weights: bool = False
) -> dict[str, Any]:
    """This runs in a process of its own, which alone imports DyNet."""
    from arct_dynet import protocols

    return protocols.run(settings, inputs, seed, engine, keep_weights=keep_weights)


class ArctSource(Source):
    def __init__(self, options: Options, own: Mapping[str, list[Item]] | None = None) -> None:
        super().__init__(options)
        self.sets = ItemSets(self.data, own)
        self.vectors = ExperimentVectors(options, for_own_items=bool(own))
        self.encoders = Encoders(options, self.vectors)
        # Each of these is worked out once, however many runs ask for it.
        self._encoded, self._tell = cache(self._encode), cache(log.info)

    def splits(self, settings: Any) -> dict[str, str]:
        """The name of the set that has each role."""
        splits = {"train": "train", "dev": "dev", "test": "test"}
        if settings.training_set == "unbalanced":
            splits["train"] = "unbalanced"
        if settings.training_set == "adversarial":
            splits |= {"train": "adversarial train", "dev": "adversarial dev"}
        if settings.adversarial_test:
            splits["adversarial test"] = "adversarial test"
        return splits

    def cost(self, settings: Any) -> Cost:
        """Memory includes the forked copy of the kept epoch, and is fitted to COMP's peaks."""
        sentences = 1 if MODELS[settings.model].argument_cancels else 2
        items = {"half": 0.55, "adversarial": 2}.get(settings.training_set, 1)
        items *= len(self.sets["train"]) / TASK_ITEMS if self.sets.own else 1
        epochs = min(settings.max_epochs, 9) + (0 if settings.dev_only else 2)
        seconds = epochs * items * sentences * encoder_seconds(settings.size)
        in_a_batch = max(sentences * settings.batch_size / 16, 1)
        pretraining = duration(self.encoders.seconds(settings.size))
        return Cost(
            0.5 + (0 if self.data.is_sample else seconds),
            250 + 6e-4 * settings.size**2 + 0.5 * settings.size * in_a_batch,
            f", and {pretraining} if the encoder must be pre-trained" if settings.transfer else "",
        )

    def downloads(self, settings: Any) -> list[str]:
        files = self.data.downloadable(self.sets.files(self.splits(settings).values()))
        return files + self.vectors.downloads + self.encoders.downloads(settings)

    def preparation(self, settings: Any) -> WorkItem | None:
        if (work := self.encoders.work(settings)) and not downloads.missing(
            self.downloads(settings)
        ):
            for name in self.splits(settings).values():
                self.sets[name]  # A bad file must stop us before hours of pre-training.
        return work

    def arguments(self, settings: Any) -> list[str]:
        given = self.encoders.given_for(settings)
        return ["--encoder", str(given)] if given else []

    def run(self, settings: Any) -> Run:
        names = list(self.splits(settings).values())
        checksums = self.sets.checksums(names) | self.vectors.checksums
        departures = self.sets.departures(names) + self.vectors.departures
        details = {"vectors": self.vectors.name, "encoder": None}
        if transferred := self.encoders.load(settings):
            checksums[f"encoder {settings.size}"] = transferred.checksum
            departures += transferred.departures
            details["encoder"] = transferred.description
        if settings.training_set == "unbalanced by rule":
            checksums["negation"] = negation.detector_name()
        # Settings that agree in these have the same inputs.
        read = ("size", "transfer", "pretraining_seed", "training_set", "adversarial_test")
        inputs = partial(self._encoded, Settings(**{x: getattr(settings, x) for x in read}))
        return Run(run_model, settings, self.options.engine, checksums, inputs, departures, details)

    def _encode(self, settings: Settings) -> Inputs:
        items = {role: self.sets[name] for role, name in self.splits(settings).items()}
        if settings.training_set == "unbalanced by rule":
            items["train"] = negation.unbalance(items["train"])
        table, transferred = self.vectors.table, self.encoders.load(settings)
        encoder = transferred.encoder if transferred else None
        boundaries = encoder.boundaries_with(table) if encoder else arct_boundaries(table)
        inputs = encode(items, table, boundaries, self.vectors.tokenize)
        self._tell(inputs.coverage)
        return replace(inputs, encoder=encoder.weights if encoder else None)

    def items(self, settings: Any) -> tuple[list[str], dict[str, list[ItemRow]]]:
        return ["0", "1"], {
            role: [
                ItemRow(item.id, dict(zip(FIELDS, item.texts, strict=True)), [str(item.label)])
                for item in self.sets[self.splits(settings)[role]]
            ]
            for role in ("dev", "test")
        }
