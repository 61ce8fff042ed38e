"""Tables of word vectors, parsed once into a memory-mapped cache."""

import hashlib
import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.vectors.formats import read_spacy_vectors, read_text_vectors
from embeddings.vectors.sources import VectorSource
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import (
    atomic_path,
    cache_folder,
    checksum,
    digest,
    numbered_lines,
    read_json,
    write_json,
)

CACHE_FORMAT = 1
MISSING = -1
# A few numbers of a few common words tell one set of vectors from another, even from a slice.
FINGERPRINT_WORDS = ("the", "a", "not", ".")
Fingerprint = dict[str, list[float]]


def word_hashes(words: Iterable[str]) -> np.ndarray:
    encoded = (word.encode(errors="surrogatepass") for word in words)
    digests = b"".join(hashlib.blake2b(word, digest_size=8).digest() for word in encoded)
    return np.frombuffer(digests, "<u8")


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True).clip(min=1e-12)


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
    mapping: mmap.mmap | None = None

    @classmethod
    def from_words(cls, name: str, words: Sequence[str], matrix: np.ndarray) -> "WordVectors":
        return cls(name, matrix, _index(word_hashes(words)), words.__iter__)

    def __len__(self) -> int:
        return self.index.shape[1]

    @property
    def dimension(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def has_capitals(self) -> bool:
        return any(word != word.lower() for word in self.words())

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
        present = np.argsort(rows)[np.count_nonzero(rows == MISSING) :]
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
        is_here = rows != MISSING
        ours, theirs = self.take(rows)[is_here, :3], list(compress(fingerprint.values(), is_here))
        return bool(fingerprint) and not (theirs and np.allclose(ours, theirs, atol=2e-3))


def load_vectors(source: VectorSource) -> WordVectors:
    stem = cache_folder() / "vectors" / digest([CACHE_FORMAT, source.checksum()])
    described = stem.with_suffix(".json")
    matrix, words, index = paths = [stem.with_suffix(x) for x in (".matrix", ".words", ".index")]
    try:
        manifest = read_json(described)
        is_sound = manifest.pop("checksum", None) == _cache_checksum(manifest, paths)
    except InputError:
        is_sound = False
    if not is_sound:
        manifest = {"shape": (-1, _write_cache(source, paths))}
        write_json(described, manifest | {"checksum": _cache_checksum(manifest, paths)})
    with matrix.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return WordVectors(
        source.name,
        np.frombuffer(mapping, "<f4").reshape(manifest["shape"]),
        np.asarray(np.load(index, mmap_mode="r")),
        lambda: (word for _, word in numbered_lines(words)),
        mapping,
    )


def _write_cache(source: VectorSource, paths: list[Path]) -> int:
    """Write the matrix, the words and the index, and return the dimension."""
    if source.path.stat().st_size > 10_000_000:
        log.info(f"Parsing {source.path.name}; this happens once.")
    if source.path.is_dir():
        entries = read_spacy_vectors(source.path)
    else:
        entries = read_text_vectors(source.path, source.member())
    hashes = bytearray()
    with ExitStack() as stack:
        matrix_file, words_file, index_file = (
            stack.enter_context(stack.enter_context(atomic_path(path)).open("wb")) for path in paths
        )
        for word, vector in entries:
            matrix_file.write(vector.astype("<f4").tobytes())
            words_file.write(f"{word}\n".encode())
            hashes += word_hashes([word]).tobytes()
        if not hashes:
            raise InputError(f"{source.path}: holds no word vectors")
        np.save(index_file, _index(np.frombuffer(hashes, "<u8")))
    return len(vector)


def _cache_checksum(manifest: dict[str, Any], paths: list[Path]) -> str:
    """Hash the cache's files. A large one is read again only after it has been touched."""
    return digest([manifest, list(map(checksum, paths))])
