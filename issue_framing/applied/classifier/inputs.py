"""What training takes: the data, and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from embeddings.vectors.bundled import FREQUENT_WORDS
from experiment_kit.engine import Engine
from experiment_kit.errors import log
from issue_framing.applied.classifier.codebook import Codebook
from issue_framing.applied.classifier.texts import Tokens, fingerprints


class Post(NamedTuple):
    tokens: Tokens
    labels: tuple[str, ...]

    def classes(self, labels: list[str]) -> tuple[int, ...]:
        """The places of its labels among these, as far as they are there."""
        return tuple(labels.index(label) for label in self.labels if label in labels)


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
        labelled = [*self.labelled, *(self.dev or ())] if self.labelled else []
        return [*self.unlabelled, *(post.tokens for post in _not_among(labelled, self.unlabelled))]

    def without_dev_texts(self) -> "TrainingData":
        """Drop the labelled texts that are empty, or are also in the dev set."""
        dev = [(), *(post.tokens for post in self.dev or ())]
        labelled, *auxiliary = (_not_among(x, dev) for x in (self.labelled, *self.auxiliary))
        if dropped := len(self.labelled) - len(labelled):
            log.info(f"Left out {dropped:,} training text(s) that are empty or in the dev set.")
        return replace(self, labelled=labelled, auxiliary=auxiliary)


def _not_among(posts: Sequence[Post], texts: Sequence[Tokens]) -> list[Post]:
    is_among = np.isin(fingerprints(post.tokens for post in posts), fingerprints(texts))
    return list(compress(posts, ~is_among))


@dataclass(frozen=True)
class ClassifierSettings:
    size: int = 64  # units in each direction of the BiLSTM; 0 leaves the network out
    max_epochs: int = 30
    seed: int = 1
    frequent_words: int = FREQUENT_WORDS
    engine: Engine = field(default_factory=Engine)
    multi_label: bool = False  # give each label its own probability, and predict any number
