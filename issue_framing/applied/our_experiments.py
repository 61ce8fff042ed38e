"""What we add to the paper's `run` and `tables`: the codebook's experiments, and `--save`."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from embeddings.pretrained import backend
from embeddings.vectors.table import load_vectors
from experiment_kit.engine import Engine
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import Row, Table
from experiment_kit.report.making import Paper
from experiment_kit.runs.experiments import Cost, Experiment
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Run
from experiment_kit.storage.files import checksum
from experiment_kit.user_files.run_files import Files, facts_of
from issue_framing.applied import codebook_experiment
from issue_framing.applied.classifier.codebook import SHIPPED
from issue_framing.applied.classifier.paper_model import from_run
from issue_framing.experiments.catalogue import CATALOGUE, PROFILES
from issue_framing.experiments.source import FramingSource
from issue_framing.settings import Settings

TITLES = {"codebook": "Codebook", "codebook-encoder": "Codebook on all-MiniLM-L6-v2"}


class CodebookSource(FramingSource):
    def __init__(self, options: Options, needs_transformer: bool) -> None:
        super().__init__(options)
        self.needs_transformer = needs_transformer

    def uses_vectors(self, settings: Settings) -> bool:
        return not self.needs_transformer

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return "forum", "unlabelled"

    def cost(self, settings: Settings) -> Cost:
        if self.needs_transformer:
            return Cost(120, remark=", with the extra “pretrained” installed")
        return Cost(0.5 if self.data.is_sample else 20)

    def run(self, settings: Settings) -> Run:
        run, encoder = super().run(settings), codebook_experiment.ENCODER
        checksums = {
            SHIPPED.name: checksum(SHIPPED),
            "classifier": str(codebook_experiment.REVISION),
        }
        if self.needs_transformer:  # The device is then the transformer's, and not DyNet's.
            run = replace(run, engine=Engine(run.engine.batching))
            checksums[encoder.name] = encoder.revision
        checksums |= run.checksums
        function = codebook_experiment.run
        return replace(run, function=function, checksums=checksums, inputs=lambda: self._inputs)

    @cached_property
    def _inputs(self) -> Any:
        encoder = replace(codebook_experiment.ENCODER, device=self.options.engine.device)
        vectors = encoder if self.needs_transformer else load_vectors(self.vectors)
        unlabelled = self.corpora.without_overlap("unlabelled")
        with backend.at_most_threads(self.options.jobs):
            return codebook_experiment.prepare(unlabelled, self.corpora["forum"], vectors)


def _settings(main_task: str) -> Settings:
    return Settings("codebook", main_task, remove_overlap=True)


def experiments(options: Options, profile_name: str) -> dict[str, Experiment]:
    """On the sentence encoder nothing is random, so one seed is enough."""
    profile, source = PROFILES[profile_name], CodebookSource(options, needs_transformer=False)
    usual = _settings("news" if source.corpora.news_files else "tweets")
    plain = Experiment("codebook", usual, usual, options.seeds or profile.seeds, source)
    return {
        "codebook": plain.with_epoch_cap(options.max_epochs or profile.max_epochs),
        "codebook-encoder": Experiment(
            "codebook-encoder", usual, usual, 1, CodebookSource(options, needs_transformer=True)
        ),
    }


def table(build: TableBuilder) -> Table:
    places = [f"{split}.{score}" for split in ("dev", "test") for score in ("macro_f", "micro_f")]
    rows: list[Row] = [[y, *(build.mean(x, place) for place in places)] for x, y in TITLES.items()]
    note = (
        "This system is ours, and no part of the paper. It learns from a codebook, which is a "
        "model-written list of words for each frame, and from the unlabelled forum posts without "
        "the dev and test sentences. It sees no labelled sentence. We chose its design on dev, so "
        "its dev scores are optimistic. The first row uses word vectors. The second uses a "
        "pre-trained sentence encoder, with which nothing is random, so it runs once."
    )
    header = ["System", "Dev macro-F", "Dev micro-F", "Test macro-F", "Test micro-F"]
    return Table("Our addition: framing with a codebook and no labels", header, rows, note)


def added_to(paper: Paper) -> Paper:
    profile = paper.options.profile
    ours = experiments(paper.options, profile)
    named = [(name, _settings(main_task)) for name in ours for main_task in ("news", "tweets")]
    with_encoder = profile in ("standard", "paper") and backend.is_installed()
    return replace(
        paper,
        parts={**paper.parts, "framing-codebook": table},
        catalogue=CATALOGUE._replace(named=[*CATALOGUE.named, *named]),
        experiments=lambda results: paper.experiments(results) | ours,
        planned=[*paper.planned, *(ours if with_encoder else ["codebook"])],
    )


def save_run(
    path: Path, files: Files, experiment: Experiment, weights: Any, training: dict[str, Any]
) -> None:
    source, settings = experiment.source, experiment.settings
    assert isinstance(source, FramingSource)
    vectors = load_vectors(source.vectors) if source.uses_vectors(settings) else None
    training = training | facts_of(files) | {"label_names": source.label_names}
    from_run(settings, source.run(settings).inputs(), weights, vectors, training).save(path)
