"""A sentence encoder and an NLI cross-encoder, each known by its name and revision."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from embeddings.pretrained import backend, folders
from embeddings.pretrained.cache import FeatureCache, TextOrPair
from embeddings.vectors.table import unit_rows
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import cache_folder, digest

INSTALL = "pip install '.[pretrained]' in this project's folder (see docs/encoder.md for its size)"
NLI_LABELS = ("entailment", "neutral", "contradiction")
# Raise this when a change of code changes the features, so that cached ones go unused.
FEATURES_REVISION = 1
# A window that starts within a word is split into tokens anew, and may get a few more.
SPARE_TOKENS = 8

HUB_NAME = re.compile(r"(?P<name>(\w[\w.-]*/)?\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?")
COMMIT = re.compile(r"[0-9a-f]{40}")

Self = TypeVar("Self", bound="Transformer")


@dataclass(frozen=True)
class Transformer:
    """A reference to a model, which is cheap to copy or pickle. The weights load on first use."""

    name: str  # a name on the Hugging Face hub, or the absolute path of a folder
    revision: str  # the hub's commit, or a hash of the folder's files
    device: str = "cpu"
    # This is the same on the hub and in any copy. Release 1.1.0 did not record it.
    files_hash: str | None = field(default=None, compare=False, repr=False)

    publisher: ClassVar[str]  # where on the hub to look for a name that gives no publisher
    chunk_texts: ClassVar[int]  # so many are read between two writes to the cache

    @classmethod
    def open(cls: type[Self], name: Path | str, device: str = "cpu") -> Self:
        """Find a model in a folder or on the hub, where `NAME@REVISION` pins a revision."""
        found, folder = cls._locate(str(name))
        return replace(found, device=device, files_hash=folders.files_hash(folder))

    def reopen(
        self: Self, name: Path | str | None = None, device: str = "cpu", owner: str = ""
    ) -> Self:
        """Find this model again, under its own name or under `name`, and refuse any other.

        A folder may stand for a model on the hub, and the reverse, if they hold the same files.
        An error's message begins with `owner`.
        """
        try:
            found, folder = self._locate_same(str(name or self.name))
        except InputError as error:
            raise InputError(f"{owner}{error}") from error
        files_hash = self.files_hash or folders.files_hash(folder)
        return replace(found, device=device, files_hash=files_hash)

    @classmethod
    def _locate(cls: type[Self], name: str, commit: str | None = None) -> tuple[Self, Path]:
        """Return a model and its folder. The hub gives `commit`, unless the name pins another."""
        if not backend.is_installed():
            raise InputError(f"{name}: needs the extra `pretrained`; run {INSTALL}")
        if (folder := Path(name).expanduser().absolute()).is_dir():
            folders.check_is_plain_data(name, folder)
            return cls(str(folder), folders.content_hash(folder)), folder
        if not (parts := HUB_NAME.fullmatch(name)):
            raise InputError(f"{name}: no such folder, and no name of a model on the hub")
        name = parts["name"] if "/" in parts["name"] else f"{cls.publisher}/{parts['name']}"
        folder = backend.download(name, parts["revision"] or commit)
        folders.check_is_plain_data(name, folder)
        return cls(name, folder.name), folder

    def _locate_same(self: Self, name: str) -> tuple[Self, Path]:
        commit = self.revision if COMMIT.fullmatch(self.revision) else None
        found, folder = self._locate(name, commit)
        if found.revision != self.revision and not self._is_copied_in(folder):
            raise InputError(
                f"{found.name}: is at revision {found.revision}, but {self.revision} is needed, "
                "whose files differ; give the model that was used for training"
            )
        return found, folder

    def _is_copied_in(self, folder: Path) -> bool:
        """Tell whether this folder holds the very files of this model."""
        if self.files_hash:
            return folders.files_hash(folder) == self.files_hash
        if not COMMIT.fullmatch(self.revision):
            return folders.content_hash(folder) == self.revision
        # Only the commit was recorded, so the folder must be compared with the hub's copy.
        try:
            original = backend.download(self.name, self.revision)
        except InputError:
            log.warning(
                f"{folder} is used unchecked. The saved model records only the commit "
                f"{self.revision} of {self.name}, which cannot be fetched for comparison. "
                "If the folder holds another model, the answers will be wrong."
            )
            return True
        return folders.files_hash(folder) == folders.files_hash(original)

    def _rows(
        self, texts: Sequence[TextOrPair], compute: Callable[[Any], np.ndarray], cached: bool
    ) -> np.ndarray:
        """Return a row of features for each text. Each distinct text is computed once."""
        key = digest([type(self).__name__, self.revision, FEATURES_REVISION])
        cache = FeatureCache(cache_folder() / "features" / f"{key}.sqlite")
        rows = cache.read(set(texts)) if cached else {}
        # The texts are sorted by length, so that a batch holds little padding.
        lacking = sorted(set(texts) - set(rows), key=lambda text: (len("".join(text)), text))
        # Streaming makes many calls, so their bars show only on a terminal, and do not stay.
        style = {} if cached else {"disable": None, "leave": False}
        with tqdm(desc=Path(self.name).name, total=len(lacking), delay=1, **style) as bar:
            for start in range(0, len(lacking), self.chunk_texts):
                chunk = lacking[start : start + self.chunk_texts]
                with backend.in_one_line(self.name, "cannot read these texts"):
                    computed = compute(chunk).astype(np.float32)
                if not np.isfinite(computed).all():
                    raise InputError(f"{self.name}: is damaged; its features are not finite")
                rows |= (fresh := dict(zip(chunk, computed, strict=True)))
                if cached:
                    cache.write(fresh)
                bar.update(len(chunk))
        return np.stack([rows[text] for text in texts])


@lru_cache(maxsize=2)
def _loaded(model: Transformer, load: Callable[[str, Path, str], Any]) -> Any:
    """Load the weights once for all equal references, such as an estimator's clones."""
    _, folder = model._locate_same(model.name)
    return load(model.name, folder, model.device)


def _encodable(text: str) -> str:
    """Replace lone surrogates, on which tokenisers fail."""
    return text.encode(errors="replace").decode()


class SentenceModel(Transformer):
    """A sentence encoder of the library sentence-transformers."""

    publisher = "sentence-transformers"
    chunk_texts = 1000

    def vectors(self, texts: Sequence[str], *, cached: bool = True) -> np.ndarray:
        """Return a unit vector for each text. A long text gets the mean of its windows.

        Without `cached`, nothing is read from disk or kept there.
        """
        if not len(texts):
            return self.vectors([""], cached=cached)[:0]
        return self._rows(list(map(_encodable, texts)), self._compute, cached)

    def words(self) -> list[str]:
        """The tokeniser's own words, without the marks that stand for a space before them."""
        return [x.lstrip("▁Ġ") for x in _loaded(self, backend.SentenceTransformer).vocabulary()]

    def _compute(self, texts: Sequence[str]) -> np.ndarray:
        encoder = _loaded(self, backend.SentenceTransformer)
        starts = encoder.token_starts(texts)
        windows = [_windows(*each, encoder.window) for each in zip(texts, starts, strict=True)]
        vectors = unit_rows(encoder.encode([window for each in windows for window in each]))
        return unit_rows(np.add.reduceat(vectors, np.cumsum([0, *map(len, windows[:-1])])))


def _windows(text: str, token_starts: Sequence[int], window: int) -> list[str]:
    """Cut a text into as few parts as will fit, of equal length so that they weigh the same."""
    if (tokens := len(token_starts)) <= window:
        return [text]
    count = math.ceil(tokens / max(1, window - SPARE_TOKENS))
    cuts = [token_starts[tokens * number // count] for number in range(1, count)]
    return [text[start:end] for start, end in pairwise([0, *cuts, None])]


class Inferences(NamedTuple):
    logits: np.ndarray  # pairs × `NLI_LABELS`
    # For each layer of the top third, the mean of all tokens and then that of the hypothesis's.
    means: np.ndarray


class NliModel(Transformer):
    """A transformer that judges whether a premise entails a hypothesis."""

    publisher = "cross-encoder"
    chunk_texts = 64

    def read(self, pairs: Sequence[tuple[str, str]], *, cached: bool = True) -> Inferences:
        """Read (premise, hypothesis) pairs. One that is too long loses its start, with a warning.

        Without `cached`, nothing is read from disk or kept there.
        """
        texts = [(_encodable(premise), _encodable(hypothesis)) for premise, hypothesis in pairs]
        rows = self._rows(texts or [("", "")], self._compute, cached)
        is_cut, logits, means = np.split(rows, [1, 1 + len(NLI_LABELS)], axis=1)
        if is_cut.any():
            log.warning(
                f"{int(is_cut.sum()):,} pair(s) of texts are too long for {self.name}, which "
                f"reads only their ends; the first begins {pairs[int(is_cut.argmax())][0][:40]!r}."
            )
        return Inferences(logits[: len(pairs)], means[: len(pairs)])

    def _compute(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Put all that `read` needs in one row, so that a full cache needs no weights."""
        encoder = _loaded(self, backend.CrossEncoder)
        order = _label_order(self.name, encoder.labels)
        logits, means = encoder.read(pairs)
        is_cut = np.greater(encoder.lengths(pairs), encoder.window)
        return np.column_stack([is_cut, logits[:, order], means])


def _label_order(name: str, labels: Sequence[str]) -> list[int]:
    """Find each of `NLI_LABELS` among a model's. "Not entailment" stands for the last two."""
    found = [label.lower() for label in labels]
    wanted = NLI_LABELS if len(found) != 2 else ("entailment", *["not_entailment"] * 2)
    if set(found) != set(wanted):
        raise InputError(
            f"{name}: is no NLI model, as the labels in its config.json are "
            f"{', '.join(labels[:5]) or 'absent'} and not {', '.join(NLI_LABELS)}"
        )
    return [found.index(label) for label in wanted]
