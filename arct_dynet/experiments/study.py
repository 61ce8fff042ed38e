"""What each ARCT experiment reads, and the function that runs it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.data import negation
from arct_dynet.data.answers import write_answers
from arct_dynet.data.inputs import Inputs, encode
from arct_dynet.data.item_sets import ItemSets, UserItemSets
from arct_dynet.data.items import FILES
from arct_dynet.experiments.catalogue import estimated_megabytes
from arct_dynet.experiments.transfer import Encoders
from arct_dynet.experiments.vectors import ExperimentVectors
from arct_dynet.settings import Settings
from embeddings.vectors.vocabulary import arct_boundaries
from experiment_kit.engine import Engine
from experiment_kit.errors import log
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.study import RunSource, Study
from experiment_kit.runs.sweeps import WorkItem
from experiment_kit.storage import downloads

BY_RULE = "unbalanced by rule"

Splits = tuple[tuple[str, str], ...]  # each split's role, and the name of its set


def splits_of(settings: Settings) -> Splits:
    splits = {"train": "train", "dev": "dev", "test": "test"}
    if settings.training_set == "unbalanced":
        splits["train"] = "unbalanced"
    if settings.training_set == "adversarial":
        splits |= {"train": "adversarial train", "dev": "adversarial dev"}
    if settings.adversarial_test:
        splits["adversarial test"] = "adversarial test"
    return tuple(splits.items())


def files_of(splits: Splits) -> list[str]:
    return [file for _, name in splits for file in FILES[name]]


def transferred_sizes(experiments: Sequence[Experiment]) -> set[int]:
    return {x.settings.size for x in experiments if not x.needs_transformer and x.settings.transfer}


def run_model(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, keep_weights: bool = False
) -> dict[str, Any]:
    """This runs in a process of its own, which alone imports DyNet."""
    from arct_dynet import protocols

    return protocols.run(settings, inputs, seed, engine, keep_weights=keep_weights)


class ArctStudy(Study):
    dev_score = ("dev_accuracy",)

    def __init__(self, options: Options, encoder_files: Sequence[Path] = ()) -> None:
        super().__init__(options)
        self.sets = _item_sets_of(options)
        self.vectors = ExperimentVectors(options)
        self.encoders = Encoders(options, self.vectors, encoder_files)
        # Each of these is worked out once per study, however many runs ask for it.
        self.encoded = cache(self._encode)
        self.transferred = cache(self.encoders.load)
        self.provenance = cache(self._provenance)
        self._on_transformer = cache(self._transformer_source)

    def splits(self, experiment: Experiment) -> Splits:
        if not experiment.needs_transformer:
            return splits_of(experiment.settings)
        tests = {"test": "test"} if self.options.user_files else pretrained.TESTS
        return tuple((pretrained.SPLITS[experiment.settings.training_set] | tests).items())

    def downloads(self, experiments: Sequence[Experiment], more: Sequence[str] = ()) -> list[str]:
        """What must be downloaded, but for encoders and what they are pre-trained on."""
        files = self.sets.files(name for each in experiments for _, name in self.splits(each))
        vectors = self.vectors.downloads if _use_word_vectors(experiments) else []
        return self.data.downloadable([*files, *more]) + vectors

    def all_downloads(
        self, experiments: Sequence[Experiment], more: Sequence[str] = ()
    ) -> list[str]:
        encoders = self.encoders.downloads(transferred_sizes(experiments))
        return self.downloads(experiments, more) + encoders

    def fetch(self, experiments: Sequence[Experiment], more_files: Sequence[str] = ()) -> None:
        if _use_word_vectors(experiments):
            self.vectors.fetch()
        downloads.fetch(self.downloads(experiments, more_files))
        self.encoders.fetch(transferred_sizes(experiments))
        if _use_word_vectors(experiments):
            self.encoders.check_given(transferred_sizes(experiments))
        for name in sorted({name for each in experiments for _, name in self.splits(each)}):
            self.sets[name]  # so that a bad file stops us before any pre-training

    def preparation(self, experiment: Experiment) -> WorkItem | None:
        sizes = transferred_sizes([experiment])
        # An encoder's file is named after its inputs, so it cannot be looked for without them.
        lacks_inputs = bool(downloads.missing(self.encoders.downloads(sizes)))
        return next(iter(self.encoders.pretraining_work(sizes, even_if_done=lacks_inputs)), None)

    def write_answers(self, name: str, path: Path) -> None:
        """The held-out test predictions of the seed that is best on dev, in the official format."""
        if self.results.records(name):
            best = self.best_record(name)
            identifiers = [item.id for item in self.sets["test"]]
            comment = "; ".join([f"{name}, seed {best['seed']}", *self.results.stand_ins(name)])
            write_answers(path, dict(zip(identifiers, best["predictions"], strict=True)), comment)

    def source(self, experiment: Experiment) -> RunSource:
        settings, splits = experiment.settings, self.splits(experiment)
        if experiment.needs_transformer:
            return self._on_transformer(settings, splits)
        checksums, stand_ins = self.provenance(splits)
        transferred = self.transferred(settings.size) if settings.transfer else None
        if transferred:
            checksums = checksums | {f"encoder {settings.size}": transferred.checksum}
            stand_ins = stand_ins + transferred.stand_ins
        if by_rule := settings.training_set == BY_RULE:
            checksums = checksums | {"negation": negation.detector_name()}
        return RunSource(
            run_model,
            partial(self.encoded, splits, by_rule, settings.size if settings.transfer else None),
            checksums,
            stand_ins,
            {"vectors": self.vectors.name, "encoder": transferred and transferred.description},
            estimated_megabytes(settings),
        )

    def _provenance(self, splits: Splits) -> tuple[dict[str, str], list[str]]:
        names = [name for _, name in splits]
        checksums = self.sets.checksums(names) | self.vectors.checksums
        return checksums, self.sets.stand_ins(names) + self.vectors.stand_ins

    def _encode(self, splits: Splits, by_rule: bool, transferred_size: int | None = None) -> Inputs:
        items = {role: self.sets[name] for role, name in splits}
        if by_rule:
            items["train"] = negation.unbalance(items["train"])
        table = self.vectors.table
        transferred = self.transferred(transferred_size) if transferred_size else None
        encoder = transferred.encoder if transferred else None
        boundaries = encoder.boundaries_with(table) if encoder else arct_boundaries(table)
        inputs = encode(items, table, boundaries, self.vectors.tokenize)
        if not self.encoded.cache_info().currsize:
            log.info(inputs.coverage)
        return replace(inputs, encoder=encoder.weights if encoder else None)

    def _transformer_source(self, settings: pretrained.NliSettings, splits: Splits) -> RunSource:
        model = pretrained.transformer_of(settings, self.options.engine.device)
        names, items = [name for _, name in splits], {role: self.sets[x] for role, x in splits}
        return RunSource(
            pretrained.train_and_score,
            cache(partial(pretrained.prepare, model, items)),
            self.sets.checksums(names) | {model.name: model.revision},
            self.sets.stand_ins(names),
        )


def _use_word_vectors(experiments: Sequence[Experiment]) -> bool:
    return any(not each.needs_transformer for each in experiments)


def _item_sets_of(options: Options) -> ItemSets:
    if not (files := options.user_files):
        return ItemSets(options.data)
    from arct_dynet.applied.reading import ItemReader

    reader = ItemReader.from_options(files.reading, **files.columns)
    return UserItemSets(options.data, files, reader.labelled)
