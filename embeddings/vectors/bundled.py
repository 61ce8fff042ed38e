"""The word vectors that travel inside a saved model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice

import numpy as np

from embeddings.encoder.initialisers import Weights
from embeddings.vectors.table import MISSING, WordVectors
from experiment_kit.errors import InputError, log

# Vector files list frequent words first. This many take 120 MB at 300 dimensions.
FREQUENT_WORDS = 200_000
BLOCK_ROWS = 20_000  # Only this many rows are held in single precision at once.


def subset(
    vectors: WordVectors, words: Iterable[str], frequent: int = FREQUENT_WORDS
) -> WordVectors:
    """Keep the first `frequent` words of the table and these `words`, in half precision."""
    forms = [form for word in dict.fromkeys(words) for form in (word, word.lower())]
    first = islice(vectors.words(), min(frequent, len(vectors.matrix)))
    candidates = list(dict.fromkeys([*first, *forms]))
    rows = vectors.rows(candidates, fold_case=False)
    kept = list(compress(candidates, rows != MISSING))
    rows, matrix = rows[rows != MISSING], np.empty((len(kept), vectors.dimension), np.float16)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        matrix[block] = vectors.take(rows[block]).clip(-6e4, 6e4)
    return WordVectors.from_words(vectors.name, kept, matrix)


def to_tensors(vectors: WordVectors) -> Weights:
    words = np.frombuffer("\n".join(vectors.words()).encode(), np.uint8)
    return {"vectors.words": words, "vectors.matrix": vectors.matrix}


def from_tensors(name: str, tensors: Weights) -> WordVectors:
    words = tensors["vectors.words"].tobytes().decode().split("\n")
    return WordVectors.from_words(name, words, tensors["vectors.matrix"])


def is_word(token: str) -> bool:
    """Tell a word from punctuation, which has vectors too but says nothing by itself."""
    return any(map(str.isalnum, token))


def shared_words(texts: Iterable[Sequence[str]]) -> set[str]:
    """The words, in lower case, that are in at least two different texts.

    Any other may be a phone number or an address, so a model keeps it only if a public vector
    shows that it is no secret.
    """
    # Copies of a text may be cased, spaced or punctuated differently.
    distinct = {re.sub(r"\W", "", "".join(tokens).lower()): tokens for tokens in texts}
    counts = Counter(chain(*(set(map(str.lower, tokens)) for tokens in distinct.values())))
    return {word for word in counts if counts[word] > 1}


def check_coverage(texts: Iterable[Iterable[str]], vectors: WordVectors) -> None:
    """Warn if few words have a vector, as in another language. Digits and commas do not count."""
    counts = Counter(filter(str.isalpha, chain(*texts)))
    is_known = vectors.rows(list(counts)) != MISSING
    known = sum(compress(counts.values(), is_known))
    advice = "; are they in its language? --vectors names others"
    if not known:
        raise InputError(f"{vectors.name}: has a vector for no word of these texts{advice}")
    if (share := known / counts.total()) < 0.5:
        log.warning(f"{vectors.name} has a vector for only {share:.0%} of these words{advice}.")
    else:
        log.info(f"{vectors.name} covers {share:.1%} of the words.")
