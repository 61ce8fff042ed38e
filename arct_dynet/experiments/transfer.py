"""Finding the encoder to transfer: the user's, a published one, or one that we pre-train once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from arct_dynet.data.authors_vectors import UNTOUCHED_WORDS
from arct_dynet.experiments.catalogue import encoder_seconds
from arct_dynet.experiments.vectors import WAY_OUT, ExperimentVectors, extra_cost
from embeddings.encoder.files import Encoder, load_encoder
from embeddings.nli import corpora
from embeddings.nli.pretraining import Pretraining
from embeddings.nli.recipe import PretrainingRecipe
from embeddings.vectors.sources import GLOVE_840B, VectorSource
from embeddings.vectors.table import load_vectors
from experiment_kit.errors import InputError, log
from experiment_kit.runs.options import Options
from experiment_kit.runs.sweeps import Call, WorkItem
from experiment_kit.storage import downloads
from experiment_kit.storage.files import cache_folder, checksum, locked

INFERSENT = "infersent1.pkl"
PUBLISHED = {512: "e512_dict_np.pkl", 640: "e640_dict_np.pkl", 2048: INFERSENT}
BUDGET_PAIRS = 75_000  # outside the paper profile
PAIRS_PER_COMP_EPOCH = 1100  # that take as long


def budget_epochs(size: int) -> int:
    """A second epoch of the large encoders would add a quarter of an hour to `standard`."""
    return 2 if size <= 300 else 1


@dataclass(frozen=True)
class Transferred:
    encoder: Encoder
    checksum: str
    description: dict[str, Any]
    stand_ins: list[str]


class Encoders:
    def __init__(
        self,
        options: Options,
        vectors: ExperimentVectors | VectorSource,
        given: Sequence[Path] = (),
    ) -> None:
        if isinstance(source := vectors, VectorSource):
            vectors = ExperimentVectors(options)
            vectors.are_authors, vectors.source = False, source
        assert isinstance(vectors, ExperimentVectors)
        self.options, self.data, self.vectors = options, options.data, vectors
        self.given = {load_encoder(path).size: path for path in given}
        self._unavailable: set[int] = set()

    def check_given(self, sizes: set[int]) -> None:
        self.check_sizes(sizes)
        for path in self.given.values():
            self._check_vectors(load_encoder(path))

    def check_sizes(self, sizes: set[int]) -> None:
        for size, path in self.given.items():
            if not sizes:
                raise InputError(f"{path}: not used, as this experiment has a random encoder")
            if size not in sizes:
                needed = " or ".join(map(str, sorted(sizes)))
                raise InputError(f"{path}: an encoder of size {size}, but this needs {needed}")

    def _check_vectors(self, encoder: Encoder) -> None:
        if self.vectors.are_authors:
            known = {x: encoder.fingerprint[x] for x in UNTOUCHED_WORDS if x in encoder.fingerprint}
            encoder = replace(encoder, fingerprint=known or encoder.fingerprint)
        encoder.check_vectors(self.vectors.table, strict=True)

    def _published(self, size: int) -> Path | None:
        """Where the published encoder is, or will be once downloaded."""
        if size in self.given or size not in PUBLISHED or size in self._unavailable:
            return None
        is_glove = self.vectors.are_authors or self.vectors.name.startswith(GLOVE_840B)
        name = f"encoders/{PUBLISHED[size]}"
        return self.data.find(name) if is_glove and self.data.has(name) else None

    def _to_pretrain(self, sizes: Iterable[int]) -> list[int]:
        return [x for x in sorted(sizes)[::-1] if x not in self.given and not self._published(x)]

    def downloads(self, sizes: set[int]) -> list[str]:
        published = [f"encoders/{PUBLISHED[size]}" for size in sizes if self._published(size)]
        if not self._to_pretrain(sizes):
            return self.data.downloadable(published)
        names = self.data.downloadable([*published, *corpora.ARCHIVES])
        return names + self.vectors.source.downloads

    def fetch(self, sizes: set[int]) -> None:
        for size in sorted(sizes):
            if path := self._published(size):
                try:
                    downloads.fetch(self.data.downloadable([f"encoders/{PUBLISHED[size]}"]))
                    self._check_vectors(load_encoder(path))
                except InputError as error:
                    self._replace_published(size, error)
        downloads.fetch(self.downloads(sizes))
        if self.vectors.are_authors and self._to_pretrain(sizes):
            general, theirs = load_vectors(self.vectors.source), self.vectors.table
            shared = {x: y for x, y in general.fingerprint().items() if x in UNTOUCHED_WORDS}
            if general.dimension != theirs.dimension or theirs.contradicts(shared):
                raise InputError(
                    f"{general.name}: an encoder pre-trained on these vectors would not fit "
                    f"{theirs.name}; use {GLOVE_840B}, or name them with --vectors"
                )

    def _replace_published(self, size: int, error: InputError) -> None:
        """Plan to pre-train in place of a published encoder that failed, or else stop."""
        if self.options.profile == "authors" or not self.data.may_download:
            raise InputError(f"{error}. {WAY_OUT}") from error
        # A passing failure must not cost the user a far larger download and hours of training.
        if isinstance(error, downloads.DownloadError) and not error.is_not_found:
            raise InputError(
                f"{error}. Try again later, or name another encoder of size {size} with --encoder"
            ) from error
        self._unavailable.add(size)
        cost = extra_cost(self.downloads({size}))
        log.warning(f"{error}. Pre-training an encoder of size {size} instead{cost}.")

    def _pretraining(self, size: int) -> Pretraining:
        recipe = PretrainingRecipe(size, "adam", None, budget_epochs(size), BUDGET_PAIRS)
        if self.options.profile == "paper":
            recipe = PretrainingRecipe(size)
        files, stand_ins = corpora.locate_nli(self.data), tuple(self.data.stand_ins([]))
        return Pretraining(recipe, files, self.vectors.source, self.options.engine, stand_ins)

    def _pretrained(self, size: int) -> Path:
        return cache_folder() / f"encoders/nli-{size}-{self._pretraining(size).key()}.safetensors"

    def pretraining_work(self, sizes: set[int], *, even_if_done: bool = False) -> list[WorkItem]:
        return [
            WorkItem(
                f"NLI pre-training at d = {size}",
                self._estimated_seconds(size),
                partial(self._pretrain, size),
                megabytes=1000 + 2 * size,
                on_gpu=self.options.engine.device == "cuda",
            )
            for size in self._to_pretrain(sizes)
            if even_if_done or not self._is_pretrained(size)
        ]

    def _is_pretrained(self, size: int) -> bool:
        # A cached encoder is found by its inputs' checksums, and asking must not download them.
        return not downloads.missing(self.downloads({size})) and _opens(self._pretrained(size))

    chores = pretraining_work  # its name in release 1.0.0

    def _estimated_seconds(self, size: int) -> float:
        pairs = budget_epochs(size) * BUDGET_PAIRS
        if self.options.profile == "paper":
            pairs = 10 * corpora.ALL_TRAINING_PAIRS
        return encoder_seconds(size) * (1 if self.data.is_sample else pairs / PAIRS_PER_COMP_EPOCH)

    def _pretrain(self, size: int, call: Call) -> None:
        path = self._pretrained(size)
        with locked(cache_folder() / "locks" / path.name):
            if not _opens(path):
                self._pretraining(size).run(path, call)

    def load(self, size: int) -> Transferred | None:
        """The encoder of this size, or None if its pre-training failed."""
        if path := self.given.get(size):
            source = "given"
        elif path := self._published(size):
            source = "published"
        elif _opens(path := self._pretrained(size)):
            source = "pre-trained here"
        else:
            return None
        encoder = load_encoder(path)
        if encoder.size != size:
            raise InputError(f"{path}: an encoder of size {encoder.size}, but this needs {size}")
        self._check_vectors(encoder)
        stand_ins = encoder.origin.get("stand_ins", ["an encoder other than the paper's"])
        if (name := encoder.origin.get("file")) == INFERSENT:
            stand_ins = [f"{INFERSENT} for the authors' own encoder, which they did not release"]
        elif name == PUBLISHED.get(size, ""):
            is_theirs = downloads.sources()[f"encoders/{name}"].matches(path)
            stand_ins = [] if is_theirs else [f"{path.name} is not the published file"]
        description = {"source": source, "file": path.name, "origin": encoder.origin}
        return Transferred(encoder, checksum(path), description, stand_ins)


def _opens(path: Path) -> bool:
    try:
        load_encoder(path)
    except InputError:
        return False
    return True
