"""Choosing the word vectors of an experiment: the authors' own if they can be had."""

from collections.abc import Callable
from functools import cached_property

from arct_dynet.data import authors_vectors
from embeddings.encoder.files import GLOVE_840B_FINGERPRINT
from embeddings.tokens import tokenize
from embeddings.vectors.sources import GLOVE_840B, VectorSource, locate_vectors
from embeddings.vectors.table import WordVectors, load_vectors
from experiment_kit.errors import InputError, log
from experiment_kit.runs.options import AUTHORS_FILES, Options
from experiment_kit.storage import downloads

WAY_OUT = "--profile quick still works without this file, but may download 2.5 GB instead"


def extra_cost(names: list[str]) -> str:
    """Return a clause that says what a substitute has to download, if anything."""
    wanted = downloads.missing(names)
    return f", which means downloading {downloads.total_size(wanted)}" if wanted else ""


class ExperimentVectors:
    def __init__(self, options: Options) -> None:
        self.options, self.data = options, options.data
        # Their matrix has only the words of their own items.
        may_be_authors = not options.vectors and not options.user_files
        self.are_authors = may_be_authors and all(map(self.data.has, authors_vectors.FILES))
        absent = [self.data / name for name in AUTHORS_FILES if not self.data.has(name)]
        if options.profile == "authors" and (absent or not may_be_authors):
            flag = "--vectors" if options.vectors else "--train"
            cause = f"{absent[0]}: no such file" if absent else flag
            raise InputError(
                f"{cause}: --profile authors needs the ARCT authors' own data, word vectors and "
                "encoders. --profile quick still works"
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

    @property
    def tokenize(self) -> Callable[[str], list[str]]:
        return authors_vectors.tokenize if self.are_authors else tokenize

    def fetch(self) -> None:
        """Settle whether the authors' matrix can be used, and download what is needed."""
        try:
            if self.are_authors:
                downloads.fetch(self.downloads)
                self.table  # noqa: B018
        except InputError as error:
            # A passing failure must not cost the user a far larger download.
            is_gone = isinstance(error, downloads.DownloadError) and error.is_not_found
            may_replace = is_gone or self.options.chosen_profile == "quick"
            if self.options.profile == "authors" or not may_replace:
                raise InputError(f"{error}. {WAY_OUT}") from error
            self.are_authors = False
            log.warning(f"{error}. Going on with other word vectors{extra_cost(self.downloads)}.")
        downloads.fetch(self.downloads)

    @cached_property
    def table(self) -> WordVectors:
        if self.are_authors:
            return authors_vectors.read_vectors(*(self.data / x for x in authors_vectors.FILES))
        return load_vectors(self.source)

    @cached_property
    def checksums(self) -> dict[str, str]:
        if self.are_authors:
            return self.data.checksums(authors_vectors.FILES)
        return {self.name: self.source.checksum()}

    @cached_property
    def stand_ins(self) -> list[str]:
        if self.are_authors:
            return self.data.stand_ins(authors_vectors.FILES)
        # A slice of the paper's vectors is named in the report, but still gets verdicts.
        is_glove = self.name.startswith(GLOVE_840B)
        if self.data.is_sample or (is_glove and not self.table.contradicts(GLOVE_840B_FINGERPRINT)):
            return []
        return [f"{self.name} for {GLOVE_840B}"]
