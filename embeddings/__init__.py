"""From text to vectors: tokens, word vectors, the LSTM and the Conneau sentence encoder."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports

__all__ = ["SentenceEncoder", "word_vectors"]

if TYPE_CHECKING:
    from embeddings.encoder.conneau import SentenceEncoder
    from embeddings.options import word_vectors
else:
    __getattr__ = lazy_exports(
        __name__, SentenceEncoder=".encoder.conneau", word_vectors=".options"
    )
