"""The matrix of word vectors that the authors trained on, with their vocabulary and tokens.

It is not a clean slice of GloVe: their loader gave `.`, `to`, `is` and a few more words the vectors
of tokens such as `. . .`, and the words that GloVe lacks hold their random numbers.
"""

from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from embeddings.encoder.foreign_weights import read_pickled_matrix
from embeddings.vectors.table import WordVectors
from experiment_kit.storage.files import expecting, reading
from experiment_kit.storage.pickles import load_data

FILES = ("arct/glove.pkl", "arct/vocab.pkl")
NAME = "the authors' glove.pkl"
KEPT_WHOLE = ("3-D", "3-d")  # by the spaCy of 2018
UNTOUCHED_WORDS = ("the", "a", "not")  # have GloVe's own vectors


def read_vocabulary(path: Path) -> dict[str, int]:
    with reading(path), path.open("rb") as stream:
        return load_data(stream, path, {"ext.vocabulary.Vocab": SimpleNamespace}).ix


def read_vectors(matrix_path: Path, vocabulary_path: Path) -> WordVectors:
    matrix = read_pickled_matrix(matrix_path)
    with expecting(f"{vocabulary_path}: not the vocabulary of {matrix_path.name}"):
        rows = read_vocabulary(vocabulary_path)
        if max(rows.values()) + 1 != len(matrix):
            raise ValueError(f"which has {len(matrix):,} rows")
        return WordVectors.from_words(NAME, list(rows), matrix[list(rows.values())])


@cache
def _tokenizer() -> Any:
    import spacy

    tokenizer: Any = spacy.blank("en").tokenizer
    for word in KEPT_WHOLE:
        tokenizer.add_special_case(word, [{"ORTH": word}])
    return tokenizer


def tokenize(text: str) -> list[str]:
    """Just the tokens of their vocabulary, among which is the second of two spaces."""
    return [token.text for token in _tokenizer()(text)]
