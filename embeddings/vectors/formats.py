"""Streaming word vectors out of GloVe, word2vec and fastText text, and out of spaCy's tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import HAND_TYPED_LINES
from experiment_kit.storage.files import open_bytes

Block = tuple[list[str], np.ndarray]

BLOCK_LINES = 2000
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
FRACTION = re.compile(rb"(^| )[-+\[]?\d*[.,]\d[\d.,;eE+-]*$")
BINARY_FORMATS = {
    "word2vec's binary format": rb"\d+ \d+\n\S+ (?![-+.\deE \t]+\r?\n)(?s:.*)[\0-\x08\x0e-\x1f]",
    "a fastText model": rb"\xba\x16\x4f\x2f",
    "a pickle, such as a gensim model": rb"\x80[\x02-\x05]",
    "a NumPy array without its words": rb"\x93NUMPY",
}


def read_text_vectors(path: Path, member: str | None = None) -> Iterator[Block]:
    with open_bytes(path, member) as stream:
        _refuse_binary(path, stream.read(1000))
        stream.seek(0)
        # We split bytes, as text would also split at U+0085 and no-break spaces within tokens.
        lines = _filled_lines(path, stream)
        head = list(islice(lines, 50))
        if not head:
            raise InputError(f"{path}: the file is empty")
        head[0] = (head[0][0], head[0][1].removeprefix(b"\xef\xbb\xbf"))
        promised, dimension = _shape(path, [line for _, line in head])
        remaining = chain(head[promised is not None :], lines)
        count = 0
        while block := list(islice(remaining, BLOCK_LINES)):
            count += len(block)
            yield _parse_block(path, block, dimension)
    if promised not in (None, count) or not count:
        raise InputError(f"{path}, line 1: promises {promised} words, but {count} follow")


def _refuse_binary(path: Path, start: bytes) -> None:
    for name, signature in BINARY_FORMATS.items():
        if re.match(signature, start):
            raise InputError(
                f"{path}: {name} cannot be read; use the .vec or .txt file of these vectors, "
                "which gensim writes with save_word2vec_format(binary=False)"
            )


def _filled_lines(path: Path, stream: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(stream, 1):
        if number > HAND_TYPED_LINES and not line.endswith(b"\n") and line.strip():
            raise InputError(f"{path}, line {number}: no line end, so the file seems cut off")
        if number == 1 and line.rstrip().count(b"\r") > 1:
            raise InputError(f"{path}: its lines end in carriage returns; save it with line feeds")
        if line := line.rstrip(b" \t\r\n"):
            yield number, line.replace(b"\t", b" ")


def _shape(path: Path, head: list[bytes]) -> tuple[int | None, int]:
    """Return the number of words, if a header gives it, and the dimension."""
    counts = [len(list(takewhile(NUMBER.fullmatch, line.split()[:0:-1]))) for line in head]
    if (header := re.fullmatch(rb"(\d+) +(\d+)", head[0])) and (
        counts[1:2] != [1] or header[2] == b"1"
    ):
        return int(header[1]), max(int(header[2]), 1)
    dimension = Counter(counts).most_common(1)[0][0]
    if not dimension:
        raise InputError(f"{path}, line 1: expected a word and its numbers, as text")
    words = [line.rsplit(None, dimension)[0] for line in head]
    if sum(bool(FRACTION.search(word)) for word in words) > len(head) / 2:
        raise InputError(f"{path}, line 1: expected a word first, and only spaces between numbers")
    return None, dimension


def _parse_block(path: Path, block: list[tuple[int, bytes]], dimension: int) -> Block:
    words, numbers = [], []
    for number, line in block:
        if b"  " in line or line.startswith(b" "):
            line = _single_spaced(line, dimension)
        pieces = line.count(b" ") + 1 - dimension  # of the token, which may hold spaces
        if pieces < 1:
            found = line.count(b" ")
            raise InputError(f"{path}, line {number}: {found} number(s), not {dimension}; cut off?")
        *token, rest = line.split(b" ", pieces)
        if pieces > 1 and b"." in token[-1] and NUMBER.fullmatch(token[-1]):
            raise InputError(f"{path}, line {number}: more than {dimension} numbers")
        words.append(b" ".join(token).decode(errors="replace"))
        numbers.append(rest)
    matrix = _finite_matrix(numbers)
    if matrix is None:
        culprit = next(row for row, line in enumerate(numbers) if _finite_matrix([line]) is None)
        raise InputError(f"{path}, line {block[culprit][0]}: expected {dimension} finite numbers")
    return words, matrix


def _single_spaced(line: bytes, dimension: int) -> bytes:
    """Drop the spaces that align columns. Those within a token stay, as does a blank token."""
    parts = line.lstrip(b" ").rsplit(None, dimension)
    is_blank_token = line.startswith(b" ") and len(parts) == dimension
    return b" ".join([b"", *parts] if is_blank_token else parts)


def _finite_matrix(lines: list[bytes]) -> np.ndarray | None:
    try:
        matrix = np.loadtxt(lines, np.float32, comments=None, delimiter=" ", ndmin=2)
    except ValueError:
        return None
    return matrix if np.isfinite(matrix).all() else None


def read_spacy_vectors(folder: Path) -> Iterator[Block]:
    """Read a pipeline's `vocab` folder. None of the pipeline's own code is loaded."""
    from spacy.vocab import Vocab

    try:
        vocabulary = Vocab().from_disk(folder, exclude=["lookups"])
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder}: spaCy cannot read these vectors") from error
    table = vocabulary.vectors
    entries = sorted((row, vocabulary.strings[key]) for key, row in table.key2row.items())
    entries = [(row, word) for row, word in entries if "\n" not in word]
    if not entries:
        raise InputError(f"{folder.parent}: this pipeline has no table of word vectors")
    for start in range(0, len(entries), BLOCK_LINES):
        rows, words = zip(*entries[start : start + BLOCK_LINES], strict=True)
        yield list(words), np.asarray(table.data[list(rows)], np.float32)
