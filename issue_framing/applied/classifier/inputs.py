"""What training takes: the data, and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Integral
from typing import NamedTuple

from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError
from issue_framing.applied.classifier.codebook import Codebook
from issue_framing.applied.classifier.texts import Tokens, canonical_text


class Post(NamedTuple):
    tokens: Tokens
    labels: tuple[str, ...]


@dataclass(frozen=True)
class TrainingData:
    labelled: Sequence[Post] = ()
    dev: Sequence[Post] | None = None  # if None, it is split off from `labelled`
    auxiliary: Sequence[Sequence[Post]] = ()  # other tasks, each with its own labels
    unlabelled: Sequence[Tokens] = ()  # texts like those that the model will be used on
    codebook: Codebook = field(default_factory=dict)
    labels: Sequence[str] = ()  # the model must have these, even if no example does

    def texts(self) -> list[Tokens]:
        posts = chain(self.labelled, self.dev or (), *self.auxiliary)
        return [*(post.tokens for post in posts), *self.unlabelled]

    def codebook_texts(self) -> list[Tokens]:
        """The texts that a codebook is fitted to: the unlabelled, and any other labelled ones."""
        if not self.labelled:
            return list(self.unlabelled)
        known = set(map(canonical_text, self.unlabelled))
        labelled = (post.tokens for post in chain(self.labelled, self.dev or ()))
        return [*self.unlabelled, *(x for x in labelled if canonical_text(x) not in known)]


@dataclass(frozen=True)
class ClassifierSettings:
    size: int = 64  # units in each direction of the BiLSTM; 0 leaves the network out
    max_epochs: int = 30
    seed: int = 1
    frequent_words: int = FREQUENT_WORDS
    engine: Engine = field(default_factory=Engine)
    multi_label: bool = False  # give each label its own probability, and predict any number

    def __post_init__(self) -> None:
        for name, least in {"size": 0, "max_epochs": 1, "seed": 0, "frequent_words": 0}.items():
            if not isinstance(value := getattr(self, name), Integral) or int(value) < least:
                raise InputError(f"{name} must be a whole number from {least} on, not {value!r}")
