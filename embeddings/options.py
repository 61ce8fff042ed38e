"""Command-line options that choose word vectors."""

from dataclasses import dataclass
from pathlib import Path

import click

from embeddings.portable import FREQUENT_WORDS
from embeddings.vector_sources import GLOVE_840B, VectorSource, locate_vectors
from embeddings.vectors import WordVectors, load_vectors
from experiment_kit import commands
from experiment_kit.data import DataFolder
from experiment_kit.errors import log


@dataclass(frozen=True)
class VectorChoice:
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
            log.warning(
                "This model uses the sample's made-up word vectors; it is only a demonstration."
            )


vector_options = commands.bundle(
    "choice",
    lambda vectors, folder, profile: VectorChoice(
        vectors, commands.data_folder(folder, profile), profile
    ),
    ("vectors", "folder", "profile"),
    commands.vectors_option,
    commands.data_option,
    click.option("--profile", type=click.Choice(["sample"]), help="Use the made-up sample data."),
)
frequent_words_option = click.option(
    "--frequent-words",
    type=click.IntRange(min=0),
    default=FREQUENT_WORDS,
    help="How many vectors the model keeps, beyond those of the training words.",
)
