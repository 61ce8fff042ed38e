"""A trained frame classifier, and its file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax

from embeddings.encoder.initialisers import under_prefix, with_prefix
from embeddings.vectors import bundled
from embeddings.vectors.table import WordVectors, word_hashes
from experiment_kit.classifiers.coverage import Coverage
from experiment_kit.classifiers.predictions import Answers, in_chunks
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import load_tensors, save_tensors
from issue_framing.classifier.members import MEMBERS, Linear, Member, Seeds
from issue_framing.classifier.recipe import identity, tokens_of
from issue_framing.classifier.texts import Texts

KIND = "framing model"


def mix(scores: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    """Log-probabilities from a weighted sum of the members' scores."""
    return log_softmax(sum(weight * scores[name] for name, weight in weights.items()), axis=1)


@dataclass(frozen=True)
class FrameModel:
    labels: list[str]
    vectors: WordVectors
    members: dict[str, Member]
    weights: dict[str, float]
    training: dict[str, Any] = field(default_factory=dict)  # what it learnt from, and dev scores
    multi_label: bool = False  # each label has its own probability, and any number may hold
    seen: np.ndarray | None = None  # hashes of the labelled texts; older files have none

    @property
    def gives_evidence(self) -> bool:
        return "seeds" in self.members

    def trained_on(self, texts: Iterable[str]) -> list[bool] | None:
        """Whether it learnt from, or chose on, each text's label. None if the file does not say."""
        if self.seen is None:
            return None
        return np.isin(word_hashes(identity(tokens_of(x)) for x in texts), self.seen).tolist()

    def probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """A column for each of `labels`. A text with no known word gets a row of NaN."""
        return in_chunks(lambda x: self.answer(x).probabilities, list(texts), len(self.labels))

    def predict(self, texts: Iterable[str], threshold: float = 0.0) -> list[str | None]:
        """None for a text with no known word, or whose best probability is below `threshold`."""
        rows = self.probabilities(texts)
        return [self.labels[row.argmax()] if row.max() >= threshold else None for row in rows]

    def answer(self, chunk: Iterable[str]) -> Answers:
        return self.answer_tokenized(Texts(list(map(tokens_of, chunk)), self.vectors))

    def answer_tokenized(self, texts: Texts) -> Answers:
        scores = {name: member.scores(texts) for name, member in self.members.items()}
        probabilities = np.exp(mix(scores, self.weights))
        evidence = None
        if isinstance(seeds := self.members.get("seeds"), Seeds):
            evidence = list(map(", ".join, seeds.evidence(texts, probabilities.argmax(axis=1))))
        words = filter(bundled.is_word, set(chain(*texts.tokens)))
        known = {word for word in words if word in texts.ids or self._was_trained_on(word)}
        probabilities[[known.isdisjoint(tokens) for tokens in texts.tokens]] = np.nan
        coverage = Coverage.of(chain(*texts.tokens), known.__contains__)
        return Answers(probabilities, evidence, coverage)

    def _was_trained_on(self, word: str) -> bool:
        """Such a word is known even if it has no vector, as a hashtag may be."""
        linear = self.members.get("linear")
        return isinstance(linear, Linear) and word.lower() in linear.terms

    def save(self, path: Path | str) -> None:
        tensors = bundled.to_tensors(self.vectors)
        for name, member in self.members.items():
            tensors |= with_prefix(f"{name}.", member.arrays)
        if self.seen is not None:
            tensors["seen"] = self.seen
        description = {"labels": self.labels, "vectors": self.vectors.name, "weights": self.weights}
        save_tensors(Path(path), KIND, tensors, description | {"training": self.training})

    @classmethod
    def load(cls, path: Path | str) -> "FrameModel":
        tensors, description = load_tensors(Path(path), KIND)
        try:
            weights, labels = description["weights"], description["labels"]
            members = {name: MEMBERS[name](under_prefix(f"{name}.", tensors)) for name in weights}
            vectors = bundled.from_tensors(description["vectors"], tensors)
            training, seen = description["training"], tensors.get("seen")
            model = cls(labels, vectors, members, weights, training, seen=seen)
            trial = model.answer_tokenized(Texts([[next(vectors.words())]], vectors))
            trial.probabilities.reshape(len(labels))  # fails now if the shapes do not fit
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{path}: the model is damaged ({error})") from error
        return model
