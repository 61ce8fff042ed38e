"""Choosing the word vectors of an experiment: the authors' own if they can be had."""

from functools import cached_property

from arct_dynet.data import authors_vectors
from embeddings.encoder.files import GLOVE_840B_FINGERPRINT
from embeddings.tokens import tokenize
from embeddings.vectors.sources import GLOVE_840B, VectorSource, locate_vectors
from embeddings.vectors.table import WordVectors, load_vectors
from experiment_kit.errors import InputError
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.options import AUTHORS_FILES, Options

WAY_OUT = f"With --vectors {GLOVE_840B} --profile quick, none of the authors' own inputs is read"


class ExperimentVectors:
    def __init__(self, options: Options, for_own_items: bool = False) -> None:
        self.options, self.data = options, options.data
        # Their matrix has only the words of their own items.
        may_be_authors = not options.vectors and not for_own_items
        self.are_authors = may_be_authors and all(map(self.data.has, authors_vectors.FILES))
        self.tokenize = authors_vectors.tokenize if self.are_authors else tokenize
        has_all = self.are_authors and all(map(self.data.has, AUTHORS_FILES))
        if options.chosen_profile == "authors" and not has_all:
            raise InputError(
                "--profile authors needs the ARCT authors' own items, word vectors and encoders "
                f"({', '.join(AUTHORS_FILES)}); --profile quick works with others"
            )

    @cached_property
    def source(self) -> VectorSource:
        """A table for any text. With the authors' matrix, only pre-training needs it."""
        return locate_vectors(self.options.vectors, self.data, GLOVE_840B)

    @property
    def name(self) -> str:
        return authors_vectors.NAME if self.are_authors else self.source.name

    @property
    def downloads(self) -> list[str]:
        if self.are_authors:
            return self.data.downloadable(authors_vectors.FILES)
        return self.source.downloads

    @cached_property
    def table(self) -> WordVectors:
        if not self.are_authors:
            return load_vectors(self.source)
        try:
            return authors_vectors.read_vectors(*(self.data / x for x in authors_vectors.FILES))
        except InputError as error:
            raise InputError(f"{error}. {WAY_OUT}") from error

    @cached_property
    def checksums(self) -> dict[str, str]:
        if self.are_authors:
            return self.data.checksums(authors_vectors.FILES)
        return {self.name: self.source.checksum()}

    @cached_property
    def departures(self) -> list[Departure]:
        if self.are_authors:
            return self.data.departures(authors_vectors.FILES)
        # A slice of the paper's vectors is named in the report, but still gets verdicts.
        is_glove = self.name.startswith(GLOVE_840B)
        if self.data.is_sample or (is_glove and not self.table.contradicts(GLOVE_840B_FINGERPRINT)):
            return []
        return [Departure("other vectors", self.name, GLOVE_840B)]
