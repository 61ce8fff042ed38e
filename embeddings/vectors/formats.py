"""Streaming word vectors out of GloVe, word2vec and fastText text, and out of spaCy's tables."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import HAND_TYPED_LINES
from experiment_kit.storage.files import open_bytes

Block = tuple[list[str], np.ndarray]

BLOCK_LINES = 2000
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
FRACTION = re.compile(rb"\d[.,]\d")
# A row with too many numbers leaves one of them at the end of its token.
ENDS_IN_FRACTION = re.compile(rb"\s[-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?$")


def read_text_vectors(path: Path, member: str | None = None) -> Iterator[Block]:
    """The dimension is in a header of two whole numbers, or else it is that of the first line."""
    with open_bytes(path, member) as stream:
        if b"\0" in stream.read(10_000):
            raise InputError(
                f"{path}: a binary file cannot be read; use the .vec or .txt file of these "
                "vectors, which gensim writes with save_word2vec_format(binary=False)"
            )
        stream.seek(0)
        # We split bytes, as text would also split at U+0085 and no-break spaces within tokens.
        lines = _filled_lines(path, stream)
        if not (head := list(islice(lines, 10))):
            raise InputError(f"{path}: the file is empty")
        first = head[0][1]
        dimension = len(list(takewhile(NUMBER.fullmatch, first.split()[:0:-1])))
        if header := re.fullmatch(rb"(\d+)\s+([1-9]\d*)", first):
            dimension, head = int(header[2]), head[1:]
        if not dimension or all(FRACTION.search(_split(x, dimension)[0]) for _, x in head):
            raise InputError(
                f"{path}, line 1: expected a word and its numbers on each line, "
                "with only spaces between them"
            )
        remaining, count = chain(head, lines), 0
        while block := list(islice(remaining, BLOCK_LINES)):
            count += len(block)
            yield _parse_block(path, block, dimension)
    if header and int(header[1]) != count:
        raise InputError(f"{path}, line 1: promises {int(header[1])} words, but {count} follow")


def _filled_lines(path: Path, stream: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(stream, 1):
        if text := line.rstrip():
            if number > HAND_TYPED_LINES and not line.endswith(b"\n"):
                raise InputError(f"{path}, line {number}: no line end, so the file seems cut off")
            yield number, text.removeprefix(BOM_UTF8) if number == 1 else text


def _split(line: bytes, dimension: int) -> tuple[bytes, bytes]:
    """Return the token, which may hold spaces or be blank, and the numbers that end the line."""
    end = len((b"^" + line).rsplit(None, dimension)[0]) - 1
    return line[:end].lstrip(b" \t"), line[end:]


def _parse_block(path: Path, block: list[tuple[int, bytes]], dimension: int) -> Block:
    tokens, numbers = zip(*(_split(line, dimension) for _, line in block), strict=True)
    matrix = _finite_matrix(numbers, dimension)
    for (number, _), token, line in zip(block, tokens, numbers, strict=True):
        is_bad = matrix is None and _finite_matrix([line], dimension) is None
        if is_bad or ENDS_IN_FRACTION.search(token):
            raise InputError(
                f"{path}, line {number}: expected a word and {dimension} finite numbers, as text"
            )
    return [token.decode(errors="replace") for token in tokens], matrix


def _finite_matrix(lines: Sequence[bytes], dimension: int) -> Any:
    """Return these lines as a matrix, or None unless each is `dimension` finite numbers."""
    with suppress(ValueError):
        if all(lines):  # NumPy would skip an empty one, and warn
            matrix = np.loadtxt(lines, np.float32, comments=None).reshape(len(lines), dimension)
            if np.isfinite(matrix).all():
                return matrix
    return None


def read_spacy_vectors(folder: Path) -> Iterator[Block]:
    """Read a pipeline's `vocab` folder. None of the pipeline's own code is loaded."""
    from spacy.vocab import Vocab

    try:
        vocabulary = Vocab().from_disk(folder, exclude=["lookups"])
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder}: spaCy cannot read these vectors") from error
    table = vocabulary.vectors
    entries = sorted((row, vocabulary.strings[key]) for key, row in table.key2row.items())
    if not (entries := [(row, word) for row, word in entries if "\n" not in word]):
        raise InputError(f"{folder.parent}: this pipeline has no table of word vectors")
    for start in range(0, len(entries), BLOCK_LINES):
        rows, words = zip(*entries[start : start + BLOCK_LINES], strict=True)
        yield list(words), table.data[list(rows)]
