"""What each framing experiment reads, and the function that runs it."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from statistics import fmean
from typing import Any

from embeddings.vectors.sources import GLOVE_6B, VectorSource, locate_vectors
from embeddings.vectors.table import load_vectors
from experiment_kit.engine import Engine
from experiment_kit.errors import log
from experiment_kit.runs.departures import OWN_DATA, Departure
from experiment_kit.runs.experiments import Cost, ItemRow, Source
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Run
from issue_framing.data.corpora import FRAME_NAMES, SOURCE, Corpora, Corpus
from issue_framing.data.inputs import Inputs, encode
from issue_framing.settings import Settings

PAPER_NEWS = 10_480  # sentences; its counts by frame give 6,884, so we ask only for half
TWEETS, TOKENS_PER_SENTENCE = 630, 21.0
SECONDS_PER_TOKEN, MEGABYTES_PER_TOKEN = 2.6e-5, 0.035  # in training, at the paper's size


def run_system(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine, keep_weights: bool = False
) -> dict[str, Any]:
    """This runs in a process of its own, which alone imports DyNet."""
    if settings.model == "lstm":
        from issue_framing.training import run
    else:
        from issue_framing.baselines import run
    return run(settings, inputs, seed, engine, keep_weights=keep_weights)


class FramingSource(Source):
    def __init__(self, options: Options, own: Mapping[str, Corpus] | None = None) -> None:
        super().__init__(options)
        self.corpora = Corpora(self.data, own)
        self.label_names = {} if SOURCE in self.corpora.own else FRAME_NAMES
        # Each of these is worked out once, however many runs ask for it.
        self._encoded, self._tell = cache(self._encode), cache(log.info)

    @cached_property
    def vectors(self) -> VectorSource:
        return locate_vectors(self.options.vectors, self.data, GLOVE_6B)

    @cached_property
    def _vectors_checksum(self) -> str:
        return self.vectors.checksum()

    def uses_vectors(self, settings: Settings) -> bool:
        return settings.model == "lstm"

    def ignores(self, settings: Settings) -> set[str]:
        if settings.model in ("random", "majority", "forest"):
            return {"--vectors", "--batching", "--device"}
        return super().ignores(settings)

    def reads(self, settings: Settings) -> tuple[str, ...]:
        """The corpora of a run. A user's unlabelled texts serve the probe of any LSTM."""
        if settings.model in ("random", "majority") and settings.majority_of == "test":
            return ("forum",)
        has_domains = settings.adversarial_probability or "unlabelled" in self.corpora.own
        unlabelled = ["unlabelled"] if has_domains else []
        return "forum", settings.main_task, *settings.auxiliary_tasks, *unlabelled

    def cost(self, settings: Settings) -> Cost:
        if settings.model != "lstm":
            return Cost(3 if settings.model == "forest" else 0.5)
        sentences, length = (
            PAPER_NEWS if settings.main_task == "news" else TWEETS,
            TOKENS_PER_SENTENCE,
        )
        if own := self.corpora.own.get(SOURCE):
            sentences, length = len(own.train), fmean(len(x.text.split()) for x in own.train)
        elif self.data.is_sample:
            return Cost(0.5)
        batches = math.ceil(sentences / settings.batch_size)
        updates = (settings.updates_per_epoch or 2 * batches + 1) * settings.update_probability
        epochs = min(settings.max_epochs, max(settings.min_epochs, 10) + settings.patience + 2)
        tokens, size = length * sentences / batches, settings.hidden_size / 100
        seconds = epochs * updates * tokens * SECONDS_PER_TOKEN * size**1.2
        return Cost(1 + seconds, 400 + min(tokens, 16_000) * MEGABYTES_PER_TOKEN * size)

    def downloads(self, settings: Settings) -> list[str]:
        vectors = self.vectors.downloads if self.uses_vectors(settings) else []
        return self.data.downloadable(self.corpora.files(self.reads(settings))) + vectors

    def run(self, settings: Settings) -> Run:
        names, uses_vectors = self.reads(settings), self.uses_vectors(settings)
        checksums = self.corpora.checksums(names)
        departures = [OWN_DATA] if SOURCE in self.corpora.own else []
        departures += self.data.departures(self.corpora.files(names))
        if "tweets" in names[1:2]:
            departures.append(Departure("tweets"))
        elif "news" in names and (count := len(self.corpora["news"].train)) < PAPER_NEWS / 2:
            departures.append(Departure("fewer news", f"{count:,}", f"{PAPER_NEWS:,}"))
        if uses_vectors:
            checksums[self.vectors.name] = self._vectors_checksum
            if self.vectors.name != GLOVE_6B and not self.data.is_sample:
                departures.append(Departure("other vectors", self.vectors.name, GLOVE_6B))
        inputs = partial(
            self._encoded, names, uses_vectors, settings.remove_overlap, settings.fold_case
        )
        details = {"vectors": self.vectors.name if uses_vectors else None}
        engine = self.options.engine
        return Run(run_system, settings, engine, checksums, inputs, departures, details)

    def _encode(
        self, names: Sequence[str], uses_vectors: bool, remove_overlap: bool, fold_case: bool
    ) -> Inputs:
        read = self.corpora.without_overlap if remove_overlap else self.corpora.__getitem__
        tasks = {name: read(name) for name in names[1:]}
        unlabelled = tasks.pop("unlabelled", None)
        domains = (tasks[names[1]].train, unlabelled.train) if unlabelled else ((), ())
        vectors = load_vectors(self.vectors) if uses_vectors else None
        inputs = encode(tasks, self.corpora["forum"], domains, vectors, fold_case)
        if vectors:
            self._tell(inputs.coverage)
        return inputs

    def items(self, settings: Settings) -> tuple[list[str], dict[str, list[ItemRow]]]:
        target = self.corpora["forum"]
        names = {label: self.label_names.get(label, label) for label in target.labels}
        return list(names.values()), {
            split: [
                ItemRow(str(number), {"text": text}, [names[label] for label in labels])
                for number, (text, labels) in enumerate(getattr(target, split), 1)
            ]
            for split in ("dev", "test")
        }
