"""Tables of word vectors, parsed once into a memory-mapped cache."""

import hashlib
import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.vectors.formats import Block, read_spacy_vectors, read_text_vectors
from embeddings.vectors.sources import VectorSource
from experiment_kit.errors import InputError, log
from experiment_kit.storage import files
from experiment_kit.storage.files import atomic_path, cache_folder, digest, read_json, write_json

CACHE_FORMAT = 1
MISSING = -1
# A few numbers of a few common words tell one set of vectors from another, even from a slice.
FINGERPRINT_WORDS = ("the", "a", "not", ".")
Fingerprint = dict[str, list[float]]


def word_hashes(words: Iterable[str]) -> np.ndarray:
    encoded = (word.encode(errors="surrogatepass") for word in words)
    digests = b"".join(hashlib.blake2b(word, digest_size=8).digest() for word in encoded)
    return np.frombuffer(digests, "<u8")


def _index(hashes: np.ndarray) -> np.ndarray:
    """Stack the sorted hashes on the numbers of their rows. A repeated word keeps its first."""
    distinct, rows = np.unique(hashes, return_index=True)
    return np.stack([distinct, rows.astype("<u8")])


@dataclass(frozen=True)
class WordVectors:
    """A table of word vectors. Words are found by hash, so even a large one opens at once."""

    name: str
    matrix: np.ndarray
    index: np.ndarray
    words: Callable[[], Iterator[str]]  # in the order of the rows
    has_capitals: bool
    mapping: mmap.mmap | None = None

    @classmethod
    def from_words(cls, name: str, words: Sequence[str], matrix: np.ndarray) -> "WordVectors":
        has_capitals = any(word != word.lower() for word in words)
        return cls(name, matrix, _index(word_hashes(words)), words.__iter__, has_capitals)

    def __len__(self) -> int:
        return self.index.shape[1]

    @property
    def dimension(self) -> int:
        return self.matrix.shape[1]

    def rows(self, words: Sequence[str], *, fold_case: bool = True) -> np.ndarray:
        """Find each word's row as it is written, and then in lower case, or give `MISSING`."""
        hashes = word_hashes(words)
        places = np.minimum(np.searchsorted(self.index[0], hashes), len(self) - 1)
        rows = np.where(self.index[0, places] == hashes, self.index[1, places].astype(int), MISSING)
        if fold_case and (absent := np.flatnonzero(rows == MISSING).tolist()):
            rows[absent] = self.rows([words[place].lower() for place in absent], fold_case=False)
        return rows

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return a copy of these rows, with zeros for `MISSING`."""
        taken = np.zeros((len(rows), self.dimension), np.float32)
        present = np.flatnonzero(rows != MISSING)
        present = present[np.argsort(rows[present])]
        for start in range(0, len(present), 128):
            places = present[start : start + 128]
            taken[places] = self.matrix[rows[places]]
            if self.mapping:  # or the pages around each row would stay in memory
                self.mapping.madvise(mmap.MADV_DONTNEED)
        return taken

    def lookup(self, word: str) -> np.ndarray | None:
        """Return the vector of a word as it is written, or else in lower case, or else `None`."""
        rows = self.rows([word])
        return None if rows[0] == MISSING else self.take(rows)[0]

    def fingerprint(self) -> Fingerprint:
        words = (*FINGERPRINT_WORDS, *islice(self.words(), 3))  # the latter for other languages
        found = {word: self.lookup(word) for word in words}
        return {word: row[:3].tolist() for word, row in found.items() if row is not None}

    def contradicts(self, fingerprint: Fingerprint) -> bool:
        """Tell whether one of these words has other numbers here, or none of them is here."""
        rows = self.rows(list(fingerprint), fold_case=False)
        ours = zip(rows, self.take(rows)[:, :3], fingerprint.values(), strict=True)
        same = [
            len(mine) == len(theirs) and np.allclose(mine, theirs, atol=2e-3)
            for row, mine, theirs in ours
            if row != MISSING
        ]
        return bool(fingerprint) and not (same and all(same))


def load_vectors(source: VectorSource) -> WordVectors:
    stem = cache_folder() / "vectors" / digest([CACHE_FORMAT, source.checksum()])
    try:
        return _open_cache(stem, source.name)
    except (InputError, OSError, ValueError, KeyError, TypeError, AttributeError):
        pass  # not parsed yet, or the cache is damaged
    if source.path.is_dir():
        _write_cache(stem, read_spacy_vectors(source.path))
    else:
        if source.path.stat().st_size > 10_000_000:
            log.info(f"Parsing {source.path.name}; this happens once.")
        _write_cache(stem, read_text_vectors(source.path, source.member()))
    return _open_cache(stem, source.name)


def _write_cache(stem: Path, blocks: Iterable[Block]) -> None:
    hashes, has_capitals = [], False
    with (
        atomic_path(stem.with_suffix(".matrix")) as matrix_path,
        atomic_path(stem.with_suffix(".words")) as words_path,
        matrix_path.open("wb") as matrix_file,
        words_path.open("wb") as words_file,
    ):
        for words, matrix in blocks:
            matrix_file.write(matrix.astype("<f4").tobytes())
            text = "\n".join(words) + "\n"
            words_file.write(text.encode())
            hashes.append(word_hashes(words))
            has_capitals = has_capitals or text != text.lower()
        shape, words_bytes = (sum(map(len, hashes)), matrix.shape[1]), words_file.tell()
    with atomic_path(stem.with_suffix(".index")) as index_path, index_path.open("wb") as index_file:
        np.save(index_file, _index(np.concatenate(hashes)))
    manifest = {"shape": shape, "words_bytes": words_bytes, "has_capitals": has_capitals}
    write_json(stem.with_suffix(".json"), manifest | {"checksum": _cache_checksum(stem, manifest)})


def _cache_checksum(stem: Path, manifest: dict[str, Any]) -> str:
    """Hash the cache's files. A large one is read again only after it has been touched."""
    parts = [files.checksum(stem.with_suffix(part)) for part in (".matrix", ".words", ".index")]
    return digest([manifest, parts])


def _open_cache(stem: Path, name: str) -> WordVectors:
    manifest = read_json(stem.with_suffix(".json"))
    if manifest.pop("checksum") != _cache_checksum(stem, manifest):
        raise ValueError("the cache is damaged")
    with stem.with_suffix(".matrix").open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return WordVectors(
        name,
        np.frombuffer(mapping, "<f4").reshape(manifest["shape"]),
        np.asarray(np.load(stem.with_suffix(".index"), mmap_mode="r", allow_pickle=False)),
        lambda: (word for _, word in files.numbered_lines(stem.with_suffix(".words"))),
        manifest["has_capitals"],
        mapping,
    )
