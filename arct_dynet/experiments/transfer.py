"""Finding the encoder to transfer: the user's, a published one, or one that we pre-train once."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from arct_dynet.data.authors_vectors import UNTOUCHED_WORDS
from arct_dynet.experiments.vectors import WAY_OUT, ExperimentVectors
from arct_dynet.settings import Settings
from embeddings.encoder.files import Encoder, load_encoder
from embeddings.nli import corpora
from embeddings.nli.pretraining import Pretraining
from embeddings.nli.recipe import PretrainingRecipe
from embeddings.vectors.sources import GLOVE_840B
from embeddings.vectors.table import load_vectors
from experiment_kit.errors import InputError
from experiment_kit.runs.departures import Departure, from_old_wording
from experiment_kit.runs.options import Options
from experiment_kit.runs.sweeps import Call, WorkItem
from experiment_kit.storage import downloads
from experiment_kit.storage.files import cache_folder, checksum, locked

PUBLISHED = {512: "e512_dict_np.pkl", 640: "e640_dict_np.pkl", 2048: "infersent1.pkl"}
BUDGET_PAIRS = 75_000  # outside the paper profile
PAIRS_PER_COMP_EPOCH = 1100  # that take as long


def encoder_seconds(size: int) -> float:
    """Roughly what one epoch of COMP takes on one core. It follows the LSTM's matrices."""
    return 0.6 + 2.4e-5 * size * (size + 200)


def budget_epochs(size: int) -> int:
    """A second epoch of the large encoders would add a quarter of an hour to `standard`."""
    return 2 if size <= 300 else 1


class Transferred(NamedTuple):
    encoder: Encoder
    checksum: str
    description: Any
    departures: list[Departure]


class Encoders:
    def __init__(self, options: Options, vectors: ExperimentVectors) -> None:
        self.options, self.data, self.vectors = options, options.data, vectors
        self._opened, self._job = cache(load_encoder), cache(self._pretraining)
        self._checked = cache(self._check)
        self.given = {self._opened(path).size: path for path in options.encoders}

    def given_for(self, settings: Settings) -> Path | None:
        is_usual = settings.transfer and settings.pretraining_seed == 1
        return self.given.get(settings.size) if is_usual else None

    def _published(self, settings: Settings) -> str | None:
        """The published encoder's name in the data folder, if it is the one to use."""
        if settings.pretraining_seed > 1 or settings.size not in PUBLISHED.keys() - self.given:
            return None
        name = f"encoders/{PUBLISHED[settings.size]}"
        is_glove = self.vectors.are_authors or self.vectors.name.startswith(GLOVE_840B)
        return name if is_glove and self.data.has(name) else None

    def downloads(self, settings: Settings) -> list[str]:
        if not settings.transfer or self.given_for(settings):
            return []
        if name := self._published(settings):
            return self.data.downloadable([name])
        return self.data.downloadable(corpora.ARCHIVES) + self.vectors.source.downloads

    def seconds(self, size: int) -> float:
        pairs = budget_epochs(size) * BUDGET_PAIRS
        if self.options.profile == "paper":
            pairs = 10 * corpora.ALL_TRAINING_PAIRS
        return encoder_seconds(size) * (1 if self.data.is_sample else pairs / PAIRS_PER_COMP_EPOCH)

    def work(self, settings: Settings) -> WorkItem | None:
        """The pre-training that these settings still wait for."""
        size, seed = settings.size, settings.pretraining_seed
        if not settings.transfer or self.given_for(settings) or self._published(settings):
            return None
        # A cached encoder is found by its inputs' checksums, and asking must not download them.
        if not downloads.missing(self.downloads(settings)) and self._is_pretrained(size, seed):
            return None
        return WorkItem(
            f"NLI pre-training at d = {size}" + (f", seed {seed}" if seed > 1 else ""),
            self.seconds(size),
            partial(self._pretrain, size, seed),
            megabytes=1000 + 2 * size,
            on_gpu=self.options.engine.device == "cuda",
        )

    def _pretraining(self, size: int, seed: int) -> tuple[Pretraining, Path]:
        recipe = PretrainingRecipe(size, "adam", None, budget_epochs(size), BUDGET_PAIRS, seed=seed)
        if self.options.profile == "paper":
            recipe = PretrainingRecipe(size, seed=seed)
        files, engine = corpora.locate_nli(self.data), self.options.engine
        job = Pretraining(recipe, files, self.vectors.source, engine, self.data.is_sample)
        return job, cache_folder() / f"encoders/nli-{size}-{job.key()}.safetensors"

    def _is_pretrained(self, size: int, seed: int) -> bool:
        _, path = self._job(size, seed)
        try:
            return bool(self._opened(path))
        except InputError:
            return False

    def _pretrain(self, size: int, seed: int, call: Call) -> None:
        job, path = self._job(size, seed)
        if self.vectors.are_authors:
            general, theirs = load_vectors(job.vectors), self.vectors.table
            shared = _untouched(general.fingerprint())
            if general.dimension != theirs.dimension or theirs.contradicts(shared):
                raise InputError(
                    f"{general.name}: an encoder pre-trained on these vectors would not fit "
                    f"{theirs.name}; use {GLOVE_840B}, or name them with --vectors"
                )
        with locked(cache_folder() / "locks" / path.name):
            if not self._is_pretrained(size, seed):
                job.run(path, call)

    def load(self, settings: Settings) -> Transferred | None:
        if not settings.transfer:
            return None
        if path := self.given_for(settings):
            return self._checked(path, "given", settings.size)
        if not (name := self._published(settings)):
            _, path = self._job(settings.size, settings.pretraining_seed)
            return self._checked(path, "pre-trained here", settings.size)
        try:
            return self._checked(self.data / name, "published", settings.size)
        except InputError as error:
            raise InputError(f"{error}. {WAY_OUT}") from error

    def _check(self, path: Path, source: str, size: int) -> Transferred:
        encoder = self._opened(path)
        if encoder.size != size:
            raise InputError(f"{path}: an encoder of size {encoder.size}, but this needs {size}")
        known = self.vectors.are_authors and _untouched(encoder.fingerprint)
        to_check = replace(encoder, fingerprint=known or encoder.fingerprint)
        to_check.check_vectors(self.vectors.table)
        origin, departures = encoder.origin, [Departure("other encoder")]
        if origin.get("file") == PUBLISHED[2048]:
            departures = [Departure("unreleased encoder")]
        elif origin.get("file") == PUBLISHED.get(size, ""):
            is_theirs = downloads.sources()[f"encoders/{origin['file']}"].matches(path)
            departures = [] if is_theirs else [Departure("other file", path.name)]
        elif "stand_ins" in origin:  # Records name an encoder by its bytes, so these never change.
            departures = from_old_wording(" ".join(origin["stand_ins"]))
        description = {"source": source, "file": path.name, "origin": origin}
        return Transferred(encoder, checksum(path), description, departures)


def _untouched(fingerprint: dict[str, Any]) -> dict[str, Any]:
    """The words for which the authors' matrix has GloVe's own vectors."""
    return {word: start for word, start in fingerprint.items() if word in UNTOUCHED_WORDS}
