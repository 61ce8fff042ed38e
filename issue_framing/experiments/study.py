"""What each framing experiment reads, and the function that runs it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from embeddings.vectors.sources import GLOVE_6B, VectorSource, locate_vectors
from embeddings.vectors.table import load_vectors
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment
from experiment_kit.runs.study import RunSource, Study
from experiment_kit.storage.files import checksum, read_json
from experiment_kit.user_files import ReaderOptions
from issue_framing.applied.classifier.codebook import SHIPPED
from issue_framing.applied.user_corpora import UserCorpora
from issue_framing.data.corpora import FILES, Corpora, Corpus, Example, read_corpus
from issue_framing.data.inputs import Inputs, encode
from issue_framing.settings import Settings

TWEETS_FOR_NEWS = "tweets for the news corpus"
PAPER_NEWS = 10_480  # sentences; its counts by frame give 6,884, so we ask only for half


def run_system(
    settings: Settings, inputs: Any, seed: int, engine: Engine, keep_weights: bool = False
) -> dict[str, Any]:
    """This runs in a process of its own, which alone imports DyNet."""
    if settings.model == "codebook":
        from issue_framing.applied import codebook_experiment as codebook

        return codebook.run(settings, inputs, seed, engine)
    if settings.model == "lstm":
        from issue_framing.training import run
    else:
        from issue_framing.baselines import run
    return run(settings, inputs, seed, engine, keep_weights=keep_weights)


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
        elif settings.model in ("random", "majority") and settings.majority_of == "test":
            tasks = ()
        return cls(tasks, unlabelled, settings.remove_overlap, settings.fold_case)

    @property
    def corpora(self) -> list[str]:
        return ["forum", *self.tasks, *(["unlabelled"] if self.unlabelled else [])]


class FramingStudy(Study):
    dev_score = ("dev", "macro_f")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.corpora = _corpora_of(options)
        self.has_news = bool(self.corpora.news_files)
        # Each of these is worked out once per study, however many runs ask for it.
        self.encoded = cache(self._encode)
        self.codebook_inputs = cache(self._codebook_inputs)
        self.provenance = cache(self._provenance)

    @cached_property
    def vectors(self) -> VectorSource:
        return locate_vectors(self.options.vectors, self.data, GLOVE_6B)

    def all_downloads(
        self, experiments: Sequence[Experiment], more: Sequence[str] = ()
    ) -> list[str]:
        names = [name for each in experiments for name in RequiredData.of(each.settings).corpora]
        vectors = self.vectors.downloads if any(map(uses_word_vectors, experiments)) else []
        return self.data.downloadable([*self.corpora.files(names), *more]) + vectors

    downloads = all_downloads  # its name in release 1.0.0

    def source(self, experiment: Experiment) -> RunSource:
        required, uses_vectors = RequiredData.of(experiment.settings), uses_word_vectors(experiment)
        checksums, stand_ins = self.provenance(required, uses_vectors)
        inputs: Callable[[], Any] = partial(self.encoded, required, uses_vectors)
        if experiment.settings.model == "codebook":
            inputs = partial(self.codebook_inputs, experiment.needs_transformer)
            checksums = checksums | {SHIPPED.name: checksum(SHIPPED)}
        if experiment.needs_transformer:
            from issue_framing.applied.codebook_experiment import ENCODER

            checksums = checksums | {ENCODER.name: ENCODER.revision}
        details = {"vectors": self.vectors.name if uses_vectors else None}
        return RunSource(run_system, inputs, checksums, stand_ins, details)

    def _provenance(
        self, required: RequiredData, uses_vectors: bool
    ) -> tuple[dict[str, str], tuple[str, ...]]:
        checksums = self.corpora.checksums(required.corpora)
        stand_ins = self.corpora.stand_ins(required.corpora)
        main_task = required.tasks[0] if required.tasks else None
        if main_task == "tweets":
            stand_ins.append(TWEETS_FOR_NEWS)
        elif main_task == "news" and (count := len(self.corpora["news"].train)) < PAPER_NEWS / 2:
            stand_ins.append(f"{count:,} news sentences for {PAPER_NEWS:,}")
        if uses_vectors:
            checksums[self.vectors.name] = self.vectors.checksum()
            if self.vectors.name != GLOVE_6B and not self.data.is_sample:
                stand_ins.append(f"{self.vectors.name} for {GLOVE_6B}")
        return checksums, tuple(stand_ins)

    def corpus(self, name: str, remove_overlap: bool) -> Corpus:
        is_known = self.options.user_files or name in ("news", *FILES)
        corpus = self.corpora[name] if is_known else _auxiliary_task(Path(name))
        kept = corpus.without(self.corpora.evaluation_texts() if remove_overlap else ())
        if corpus.train and not kept.train:
            raise InputError(f"{name}: every text is also a dev or test text, so none is left")
        return kept

    def _encode(self, required: RequiredData, uses_vectors: bool) -> Inputs:
        tasks = {name: self.corpus(name, required.remove_overlap) for name in required.tasks}
        source = target = Corpus(())
        if required.unlabelled:
            source = tasks[required.tasks[0]]
            target = self.corpus("unlabelled", required.remove_overlap)
        vectors = load_vectors(self.vectors) if uses_vectors else None
        domains = (source.train, target.train)
        inputs = encode(tasks, self.corpora["forum"], domains, vectors, required.fold_case)
        if inputs.coverage and not self.encoded.cache_info().currsize:
            log.info(inputs.coverage)
        return inputs

    def _codebook_inputs(self, on_encoder: bool = False) -> Any:
        from issue_framing.applied.codebook_experiment import ENCODER, prepare

        encoder = replace(ENCODER, device=self.options.engine.device)
        vectors = encoder if on_encoder else load_vectors(self.vectors)
        return prepare(
            self.corpus("unlabelled", remove_overlap=True), self.corpora["forum"], vectors
        )


def uses_word_vectors(experiment: Experiment) -> bool:
    return experiment.settings.model in ("lstm", "codebook") and not experiment.needs_transformer


def _corpora_of(options: Options) -> Corpora:
    if not (files := options.user_files):
        return Corpora(options.data)
    from issue_framing.applied.reading import PostReader

    reader = PostReader.from_options(files.reading, **files.columns)
    return UserCorpora(options.data, files, reader, reader.for_other_files())


def _auxiliary_task(path: Path) -> Corpus:
    """A user's labelled table, or a split file like the authors'."""
    from issue_framing.applied.reading import PostReader

    if path.suffix == ".json" and isinstance(read_json(path), dict):
        corpus = read_corpus(path, ["train"])
    else:
        posts = [post for post in PostReader(ReaderOptions()).posts(path) if post.tokens]
        labels = tuple(sorted({label for post in posts for label in post.labels}))
        corpus = Corpus(labels, tuple(Example(" ".join(x.tokens), x.labels) for x in posts))
    if len(corpus.labels) < 2:
        raise InputError(f"{path}: a task needs at least two labels")
    return corpus.only(corpus.labels)
