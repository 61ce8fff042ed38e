"""From named experiments and a data folder to runs and their records."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from arct_dynet.data import negation
from arct_dynet.data.answers import write_answers
from arct_dynet.data.inputs import Inputs, encode
from arct_dynet.data.items import FILES, read_split
from arct_dynet.experiments.catalogue import estimated_megabytes
from arct_dynet.experiments.transfer import Encoders
from arct_dynet.experiments.vectors import ExperimentVectors
from arct_dynet.settings import Settings
from embeddings.vectors.vocabulary import arct_boundaries
from experiment_kit.engine import Engine
from experiment_kit.errors import log
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Study
from experiment_kit.runs.records import Run
from experiment_kit.storage import downloads

BY_RULE = "unbalanced by rule"

Splits = tuple[tuple[str, str], ...]  # each split's role, and its name in `FILES`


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
    return {each.settings.size for each in experiments if each.settings.transfer}


def run_model(settings: Settings, inputs: Inputs, seed: int, engine: Engine) -> dict[str, Any]:
    from arct_dynet import protocols

    return protocols.run(settings, inputs, seed, engine)


class ArctStudy(Study):
    def __init__(self, options: Options, encoder_files: Sequence[Path] = ()) -> None:
        super().__init__(options)
        self.vectors = ExperimentVectors(options)
        self.encoders = Encoders(options, self.vectors, encoder_files)
        # Each of these is worked out once per study, however many runs ask for it.
        self.encoded = cache(self._encode)
        self.transferred = cache(self.encoders.load)
        self.provenance = cache(self._provenance)

    def downloads(self, experiments: Sequence[Experiment], more: Sequence[str] = ()) -> list[str]:
        """What must be downloaded, but for encoders and what they are pre-trained on."""
        files = [file for each in experiments for file in files_of(splits_of(each.settings))]
        return self.data.downloadable([*files, *more]) + self.vectors.downloads

    def all_downloads(
        self, experiments: Sequence[Experiment], more: Sequence[str] = ()
    ) -> list[str]:
        encoders = self.encoders.downloads(transferred_sizes(experiments))
        return self.downloads(experiments, more) + encoders

    def fetch(self, experiments: Sequence[Experiment], more_files: Sequence[str] = ()) -> None:
        self.vectors.fetch()
        downloads.fetch(self.downloads(experiments, more_files))
        self.encoders.fetch(transferred_sizes(experiments))

    def make(self, experiments: Sequence[Experiment]) -> None:
        sizes = transferred_sizes(experiments)
        self.fetch(experiments)
        self.encoders.check_given(sizes)
        for name in sorted({name for each in experiments for _, name in splits_of(each.settings)}):
            read_split(self.data, name)  # so that a bad file stops us before any pre-training
        self.results.planned |= {each.name: each for each in experiments}
        waiting, pretraining = set(), []
        for size in sorted(sizes, reverse=True):
            for item in self.encoders.pretraining_work({size}):
                its_own = [x for x in experiments if transferred_sizes([x]) == {size}]
                waiting |= {each.name for each in its_own}
                pretraining.append(replace(item, then=partial(self.runs_of, its_own, self._run)))
        self.gather([x for x in experiments if x.name not in waiting], self._run, pretraining)

    def write_answers(self, name: str, path: Path) -> None:
        """The held-out test predictions of the seed that is best on dev, in the official format."""
        if records := self.results.records(name):
            best = max(records, key=lambda record: record["dev_accuracy"])
            identifiers = [item.id for item in read_split(self.data, "test")]
            comment = "; ".join([f"{name}, seed {best['seed']}", *self.results.stand_ins(name)])
            write_answers(path, dict(zip(identifiers, best["predictions"], strict=True)), comment)

    def _run(self, experiment: Experiment, seed: int) -> Run:
        settings = experiment.settings
        checksums, stand_ins = self.provenance(splits_of(settings))
        transferred = self.transferred(settings.size) if settings.transfer else None
        if transferred:
            checksums = checksums | {f"encoder {settings.size}": transferred.checksum}
            stand_ins = list(dict.fromkeys(stand_ins + transferred.stand_ins))
        if settings.training_set == BY_RULE:
            checksums = checksums | {"negation": negation.detector_name()}
        return Run(
            name=experiment.name,
            seed=seed,
            function=run_model,
            settings=settings,
            engine=self.options.engine,
            checksums=checksums,
            inputs=partial(self._inputs, settings),
            stand_ins=tuple(stand_ins),
            details={
                "vectors": self.vectors.name,
                "encoder": transferred and transferred.description,
            },
            estimated_seconds=experiment.seconds_each,
            megabytes=estimated_megabytes(settings),
        )

    def _provenance(self, splits: Splits) -> tuple[dict[str, str], list[str]]:
        files = files_of(splits)
        checksums = self.data.checksums(files) | self.vectors.checksums
        return checksums, list(dict.fromkeys(self.data.stand_ins(files) + self.vectors.stand_ins))

    def _inputs(self, settings: Settings) -> Inputs:
        transferred_size = settings.size if settings.transfer else None
        return self.encoded(splits_of(settings), settings.training_set == BY_RULE, transferred_size)

    def _encode(self, splits: Splits, by_rule: bool, transferred_size: int | None = None) -> Inputs:
        items = {role: read_split(self.data, name) for role, name in splits}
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
