"""A sentence encoder and an NLI cross-encoder, each known by its name and revision."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from embeddings.pretrained import backend, folders
from embeddings.pretrained.cache import FeatureCache, Text
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import cache_folder, digest

INSTALL = "pip install '.[pretrained]' in this project's folder"
NLI_LABELS = ("entailment", "neutral", "contradiction")
# Raise this when a change of code changes the features, so that cached ones go unused.
FEATURES_REVISION = 1
CHUNK_TEXTS = 64  # between two writes to the cache
# A window that starts within a word is split into tokens anew, and may get a few more.
SPARE_TOKENS = 8

Self = TypeVar("Self", bound="Transformer")


@dataclass(frozen=True)
class Transformer:
    """Only a reference, so it is cheap to copy or pickle. The weights load on first use."""

    name: str  # on the hub, or the absolute path of a folder
    revision: str  # the commit, or a hash of the folder's files
    device: str = "cpu"

    publisher: ClassVar[str]  # of a name that has none

    @classmethod
    def open(
        cls: type[Self], name: Path | str, revision: str | None = None, device: str = "cpu"
    ) -> Self:
        """Find or download a model. Given the `revision` that was recorded, refuse any other."""
        return cls(*cls._locate(str(name), revision)[:2], device)

    @classmethod
    def _locate(cls, name: str, revision: str | None) -> tuple[str, str, Path]:
        if not backend.is_installed():
            raise InputError(f"{name}: needs the extra `pretrained`; run {INSTALL}")
        if (folder := Path(name).expanduser().absolute()).is_dir():
            cls._check(name, folder)
            name, found = str(folder), folders.content_hash(folder)
        elif re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
            name = name if "/" in name else f"{cls.publisher}/{name}"
            folder = backend.download(name, revision)
            cls._check(name, folder)
            found = folder.name
        else:
            raise InputError(f"{name}: no such folder, and no name of a model on the hub")
        if revision not in (None, found):
            raise InputError(f"{name}: is at revision {found}, but {revision} is needed")
        return name, found, folder

    @classmethod
    def _check(cls, name: str, folder: Path) -> None:
        folders.check_is_plain_data(name, folder)

    def _rows(
        self, texts: Sequence[Text], compute: Callable[[Any], np.ndarray], cached: bool
    ) -> np.ndarray:
        """A row of features for each text, computed once for each distinct one."""
        key = digest([type(self).__name__, self.revision, FEATURES_REVISION])
        cache = FeatureCache(cache_folder() / "features" / f"{key}.sqlite")
        rows = cache.read(set(texts)) if cached else {}
        # By length, so that a batch holds little padding.
        lacking = sorted(set(texts) - set(rows), key=lambda text: (len("".join(text)), text))
        # A stream has a bar for each of its many calls, so only a terminal gets them, for a while.
        style = {} if cached else {"disable": None, "leave": False}
        with tqdm(desc=Path(self.name).name, total=len(lacking), delay=1, **style) as bar:
            for start in range(0, len(lacking), CHUNK_TEXTS):
                chunk = lacking[start : start + CHUNK_TEXTS]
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
    """Shared by equal references, such as an estimator's clones."""
    return load(model.name, model._locate(model.name, model.revision)[2], model.device)


def _encodable(text: str) -> str:
    """Tokenisers fail on a lone surrogate."""
    return text.encode(errors="replace").decode()


class SentenceModel(Transformer):
    publisher = "sentence-transformers"

    def vectors(self, texts: Sequence[str], *, cached: bool = True) -> np.ndarray:
        """A row of length 1 for each text. A long text gets the mean of its windows.

        Without `cached`, nothing is read from disk or kept there.
        """
        if not len(texts):
            return self.vectors([""], cached=cached)[:0]
        return self._rows(list(map(_encodable, texts)), self._compute, cached)

    def _compute(self, texts: Sequence[str]) -> np.ndarray:
        encoder = _loaded(self, backend.SentenceTransformer)
        windows = [_windows(text, encoder.token_starts(text), encoder.window) for text in texts]
        vectors = _unit(encoder.encode([window for each in windows for window in each]))
        return _unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, windows[:-1])])))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def _windows(text: str, token_starts: Sequence[int], window: int) -> list[str]:
    """The text in as few parts as will fit, of equal length so that they may weigh the same."""
    if (tokens := len(token_starts)) <= window:
        return [text]
    count = math.ceil(tokens / max(1, window - SPARE_TOKENS))
    cuts = [token_starts[tokens * number // count] for number in range(1, count)]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


class Inferences(NamedTuple):
    logits: np.ndarray  # pairs × `NLI_LABELS`
    # For each layer of the top third, the mean of all tokens and then that of the hypothesis's.
    means: np.ndarray


class NliModel(Transformer):
    publisher = "cross-encoder"

    @classmethod
    def _check(cls, name: str, folder: Path) -> None:
        super()._check(name, folder)
        _label_order(name, folders.labels(folder))

    def read(self, pairs: Sequence[tuple[str, str]], *, cached: bool = True) -> Inferences:
        """Of (premise, hypothesis) pairs. One that is too long loses its start, with a warning.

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
        """All that `read` needs in one row, so that with a full cache no weights are loaded."""
        encoder = _loaded(self, backend.CrossEncoder)
        order = _label_order(self.name, encoder.labels)
        logits, means = encoder.read(pairs)
        is_cut = np.greater(encoder.lengths(pairs), encoder.window)
        return np.column_stack([is_cut, logits[:, order], means])


def _label_order(name: str, labels: Sequence[str]) -> list[int]:
    """Where a model has each of `NLI_LABELS`. "Not entailment" stands for the last two."""
    found = [label.lower() for label in labels]
    wanted = NLI_LABELS if len(found) != 2 else ("entailment", *["not_entailment"] * 2)
    if set(found) != set(wanted):
        raise InputError(
            f"{name}: is no NLI model, as the labels in its config.json are "
            f"{', '.join(labels[:5]) or 'absent'} and not {', '.join(NLI_LABELS)}"
        )
    return [found.index(label) for label in wanted]
