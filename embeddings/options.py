"""Command-line options that choose word vectors."""

import os
from dataclasses import dataclass
from pathlib import Path

import click

from embeddings.vectors.bundled import FREQUENT_WORDS
from embeddings.vectors.sources import GLOVE_840B, VectorSource, locate_vectors
from embeddings.vectors.table import WordVectors, load_vectors
from experiment_kit.cli import commands
from experiment_kit.errors import log
from experiment_kit.storage.data_folder import DataFolder


@dataclass(frozen=True)
class VectorChoice:
    """The values of `--vectors`, `--data` and `--profile`, which together name word vectors."""

    vectors: str | None = None
    folder: Path | str | None = None
    profile: str | None = None

    @property
    def data(self) -> DataFolder:
        return DataFolder.choose(Path(self.folder) if self.folder else None, self.profile)

    def locate(self, preferred: str = GLOVE_840B) -> VectorSource:
        return locate_vectors(self.vectors and str(self.vectors), self.data, preferred)

    def load(self) -> WordVectors:
        return load_vectors(self.locate())

    def warn_of_sample(self) -> None:
        if self.data.is_sample and not self.vectors:
            log.warning("This model is only a demonstration: its word vectors are made up.")


def word_vectors(name: Path | str | None = None, data: Path | str | None = None) -> WordVectors:
    """Open a table of word vectors, whose `lookup(word)` gives an array or `None`.

    Args:
        name: A file of vectors, a name such as "glove.6B.100d", or "spacy:" and the name of a
            pipeline. The default is GloVe 840B, or else the vectors in the data folder.
        data: The data folder in which to look for named vectors. The default is
            $FRAMING_ARCT_DATA. Without either, they are downloaded into the cache.
    """
    return VectorChoice(str(name) if name else None, data or os.getenv("FRAMING_ARCT_DATA")).load()


vector_options = commands.bundle(
    "choice",
    lambda vectors, folder, profile: VectorChoice(
        vectors, commands.data_folder(folder, profile), profile
    ),
    ("vectors", "folder", "profile"),
    commands.vectors_option,
    commands.data_option,
    click.option(
        "--profile",
        type=click.Choice(["sample"]),
        help="Use the made-up sample that comes with the package. Default: real data.",
    ),
)
frequent_words_option = click.option(
    "--frequent-words",
    type=click.IntRange(min=0),
    default=FREQUENT_WORDS,
    help="Number of frequent words whose vectors the saved model keeps, besides those of the "
    "training words. Fewer make a smaller file, which knows fewer words of new texts.",
)
