"""Streaming word vectors out of GloVe, word2vec and fastText text, and out of spaCy's tables."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path

import numpy as np

from experiment_kit.errors import InputError
from experiment_kit.storage.corpus_files import HAND_TYPED_LINES
from experiment_kit.storage.files import expecting, open_bytes, reading

Entry = tuple[str, np.ndarray]

NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
FRACTION = re.compile(rb"\d[.,]\d")
# A row with too many numbers leaves one of them at the end of its token.
ENDS_IN_FRACTION = re.compile(rb"\s[-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?$")
AS_TEXT = "as text; gensim writes that with save_word2vec_format(binary=False)"


def read_text_vectors(path: Path, member: str | None = None) -> Iterator[Entry]:
    """The dimension is in a header of two whole numbers, or else it is that of the first line."""
    with open_bytes(path, member) as stream:
        # We split bytes, as text would also split at U+0085 and no-break spaces within tokens.
        lines: Iterator[tuple[int, bytes]] = (x for x in enumerate(stream, 1) if x[1].strip())
        start, first = next(lines, (1, b""))
        first = first.removeprefix(BOM_UTF8)
        if header := re.fullmatch(rb"(\d+)\s+([1-9]\d*)\s*", first):
            dimension = int(header[2])
        else:
            dimension = len(list(takewhile(NUMBER.fullmatch, first.split()[:0:-1])))
            if not dimension or FRACTION.search(first.rsplit(None, dimension)[0]):
                raise InputError(
                    f"{path}, line {start}: expected a word and its numbers on each line, "
                    f"with only spaces between them, {AS_TEXT}"
                )
            lines = chain([(start, first)], lines)
        count = 0
        for number, line in lines:
            if number > HAND_TYPED_LINES and not line.endswith(b"\n"):
                raise InputError(f"{path}, line {number}: no line end, so the file seems cut off")
            yield _entry(f"{path}, line {number}", line, dimension)
            count += 1
    if header and int(header[1]) != count:
        raise InputError(f"{path}, line 1: promises {int(header[1])} words, but {count} follow")


def _entry(place: str, line: bytes, dimension: int) -> Entry:
    """The token, which may hold spaces or be blank, and the numbers that end the line."""
    token, *numbers = (b"^" + line).rsplit(None, dimension)
    with suppress(ValueError):
        vector = np.fromiter(map(float, numbers), np.float32, dimension)
        if np.isfinite(vector).all() and not ENDS_IN_FRACTION.search(token):
            return token[1:].lstrip(b" \t").decode(errors="replace"), vector
    raise InputError(f"{place}: expected a word and {dimension} finite numbers, {AS_TEXT}")


def read_spacy_vectors(folder: Path) -> Iterator[Entry]:
    """Read a pipeline's `vocab` folder. None of the pipeline's own code is loaded."""
    from spacy.vocab import Vocab

    with reading(folder), expecting(f"{folder}: spaCy cannot read these vectors"):
        vocabulary = Vocab().from_disk(folder, exclude=["lookups"])
    table = vocabulary.vectors
    for row, word in sorted((row, vocabulary.strings[key]) for key, row in table.key2row.items()):
        if "\n" not in word:
            yield word, table.data[row]
