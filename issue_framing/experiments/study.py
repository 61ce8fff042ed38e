"""From named experiments and a data folder to runs and their records."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from embeddings.vectors.sources import GLOVE_6B, locate_vectors
from embeddings.vectors.table import load_vectors
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Study
from experiment_kit.runs.records import Run
from experiment_kit.spreadsheets import ReaderOptions
from experiment_kit.storage import downloads
from experiment_kit.storage.files import checksum, read_json
from issue_framing.classifier.codebook import SHIPPED
from issue_framing.data.corpora import FILES, Corpora, Corpus, Example, read_corpus
from issue_framing.data.inputs import Inputs, encode
from issue_framing.settings import Settings

TWEETS_FOR_NEWS = "tweets for the news corpus"
PAPER_NEWS = 10_480  # sentences; its counts by frame give 6,884, so we ask only for half


def run_system(settings: Settings, inputs: Any, seed: int, engine: Engine) -> dict[str, Any]:
    if settings.model == "lstm":
        from issue_framing.training import run
    elif settings.model == "codebook":
        from issue_framing.experiments import codebook

        return codebook.run(settings, inputs, seed, engine)
    else:
        from issue_framing.baselines import run
    return run(settings, inputs, seed, engine)


class RequiredData(NamedTuple):
    """The part of the settings on which a run's inputs depend."""

    tasks: tuple[str, ...]
    unlabelled: bool
    remove_overlap: bool
    fold_case: bool

    @classmethod
    def of(cls, settings: Settings) -> "RequiredData":
        tasks = (settings.main_task, *settings.auxiliary_tasks)
        unlabelled = bool(settings.adversarial_probability)
        if settings.model == "codebook":
            tasks, unlabelled = (), True
        elif settings.model in ("random", "majority"):
            tasks = ()
        return cls(tasks, unlabelled, settings.remove_overlap, settings.fold_case)

    @property
    def corpora(self) -> list[str]:
        return ["forum", *self.tasks, *(["unlabelled"] if self.unlabelled else [])]


class FramingStudy(Study):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.corpora = Corpora(self.data)
        self.has_news = bool(self.corpora.news_files)
        self.vectors = locate_vectors(options.vectors, self.data, GLOVE_6B)
        # Each of these is worked out once per study, however many runs ask for it.
        self.encoded = cache(self._encode)
        self.codebook_inputs = cache(self._codebook_inputs)
        self.provenance = cache(self._provenance)

    def downloads(self, experiments: Sequence[Experiment]) -> list[str]:
        names = [name for each in experiments for name in RequiredData.of(each.settings).corpora]
        uses_vectors = any(map(_uses_vectors, (each.settings for each in experiments)))
        vectors = self.vectors.downloads if uses_vectors else []
        return self.data.downloadable(self.corpora.files(names)) + vectors

    def make(self, experiments: Sequence[Experiment]) -> None:
        downloads.fetch(self.downloads(experiments))
        self.gather(experiments, self._run)

    def _run(self, experiment: Experiment, seed: int) -> Run:
        settings = experiment.settings
        needs, uses_vectors = RequiredData.of(settings), _uses_vectors(settings)
        checksums, stand_ins = self.provenance(needs, uses_vectors)
        inputs: Callable[[], Any] = partial(self.encoded, needs, uses_vectors)
        if settings.model == "codebook":
            inputs, checksums = self.codebook_inputs, checksums | {SHIPPED.name: checksum(SHIPPED)}
        return Run(
            name=experiment.name,
            seed=seed,
            function=run_system,
            settings=settings,
            engine=self.options.engine,
            checksums=checksums,
            inputs=inputs,
            stand_ins=stand_ins,
            details={"vectors": self.vectors.name if uses_vectors else None},
            estimated_seconds=experiment.seconds_each,
        )

    def _provenance(
        self, needs: RequiredData, uses_vectors: bool
    ) -> tuple[dict[str, str], tuple[str, ...]]:
        files = self.corpora.files(needs.corpora)
        checksums, stand_ins = self.data.checksums(files), self.data.stand_ins(files)
        if needs.tasks and needs.tasks[0] != "news":
            stand_ins.append(TWEETS_FOR_NEWS)
        elif needs.tasks and (count := len(self.corpora["news"].train)) < PAPER_NEWS / 2:
            stand_ins.append(f"{count:,} news sentences for {PAPER_NEWS:,}")
        if uses_vectors:
            checksums[self.vectors.name] = self.vectors.checksum()
            if self.vectors.name != GLOVE_6B and not self.data.is_sample:
                stand_ins.append(f"{self.vectors.name} for {GLOVE_6B}")
        return checksums, tuple(stand_ins)

    def corpus(self, name: str, remove_overlap: bool) -> Corpus:
        corpus = self.corpora[name] if name in ("news", *FILES) else _users_task(Path(name))
        return corpus.without(self.corpora.evaluation_texts() if remove_overlap else ())

    def _encode(self, needs: RequiredData, uses_vectors: bool) -> Inputs:
        tasks = {name: self.corpus(name, needs.remove_overlap) for name in needs.tasks}
        source = target = Corpus(())
        if needs.unlabelled:
            source, target = tasks[needs.tasks[0]], self.corpus("unlabelled", needs.remove_overlap)
        vectors = load_vectors(self.vectors) if uses_vectors else None
        domains = (source.train, target.train)
        inputs = encode(tasks, self.corpora["forum"], domains, vectors, needs.fold_case)
        if inputs.coverage and not needs.remove_overlap:
            log.info(f"{', '.join(needs.corpora)}: {inputs.coverage}")
        return inputs

    def _codebook_inputs(self) -> Any:
        from issue_framing.experiments.codebook import prepare

        unlabelled = self.corpus("unlabelled", remove_overlap=True)
        return prepare(unlabelled, self.corpora["forum"], load_vectors(self.vectors))


def _users_task(path: Path) -> Corpus:
    """A labelled table, or a split file like the authors'."""
    from issue_framing.classifier.reading import PostReader

    if path.suffix == ".json" and isinstance(read_json(path), dict):
        corpus = read_corpus(path, ["train"])
    else:
        posts = [post for post in PostReader(ReaderOptions()).posts(path) if post.tokens]
        labels = tuple(sorted({label for post in posts for label in post.labels}))
        corpus = Corpus(labels, tuple(Example(" ".join(x.tokens), x.labels) for x in posts))
    if len(corpus.labels) < 2:
        raise InputError(f"{path}: a task needs at least two labels")
    return corpus.only(corpus.labels)


def _uses_vectors(settings: Settings) -> bool:
    return settings.model in ("lstm", "codebook")
