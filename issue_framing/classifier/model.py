"""A trained frame classifier, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import under_prefix, with_prefix
from embeddings.pretrained import SentenceModel
from embeddings.vectors import bundled
from embeddings.vectors.table import WordVectors, word_hashes
from experiment_kit.classifiers.coverage import Coverage
from experiment_kit.classifiers.predictions import Answers, in_chunks
from experiment_kit.compatibility import old_names
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import building_model, load_tensors, save_tensors
from issue_framing.classifier.members import MEMBERS, Member, Regression, Seeds
from issue_framing.classifier.scoring import THRESHOLD, to_probabilities, weighted_sum
from issue_framing.classifier.texts import Texts, Vectors, canonical_text, read_texts, tokens_of

KIND = "framing model"


@dataclass(frozen=True)
class FrameModel:
    labels: list[str]
    vectors: Vectors  # word vectors travel in the file; a sentence encoder is only named there
    members: dict[str, Member]
    weights: dict[str, float]
    training: dict[str, Any] = field(default_factory=dict)  # what it learnt from, and dev scores
    multi_label: bool = False  # each label has its own probability, and any number may hold
    seen: np.ndarray | None = None  # hashes of the labelled texts; older files have none
    bias: float = 0.0  # added to every label's score

    @property
    def gives_evidence(self) -> bool:
        return "seeds" in self.members

    def trained_on(self, texts: Iterable[str]) -> list[bool] | None:
        """Whether it learnt from, or chose on, each text's label. None if the file does not say."""
        if self.seen is None:
            return None
        return np.isin(word_hashes(canonical_text(tokens_of(x)) for x in texts), self.seen).tolist()

    def probabilities(self, texts: Iterable[str], cached: bool = True) -> np.ndarray:
        """A column for each of `labels`. A text with no known word gets a row of NaN.

        `cached` lets a sentence encoder keep its features on disk.
        """

        def compute(chunk: list[str]) -> np.ndarray:
            return self.answer(chunk, cached=cached).probabilities

        return in_chunks(compute, list(texts), len(self.labels))

    def choose(self, probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """True for each predicted label: the likeliest, or with `multi_label` all likely enough."""
        if self.multi_label:
            return probabilities >= (THRESHOLD if threshold is None else threshold)
        is_best = np.arange(len(self.labels)) == probabilities.argmax(axis=1)[:, None]
        return is_best & (probabilities >= (threshold or 0))

    def predict_labels(
        self, texts: Iterable[str], threshold: float | None = None
    ) -> list[tuple[str, ...]]:
        """Each text's labels. It has none if it has no known word, or none reaches `threshold`."""
        chosen = self.choose(self.probabilities(texts), threshold)
        return [tuple(compress(self.labels, row)) for row in chosen]

    def predict(self, texts: Iterable[str], threshold: float | None = None) -> list[str | None]:
        """`predict_labels` as one string for each text, or None."""
        return ["; ".join(labels) or None for labels in self.predict_labels(texts, threshold)]

    def answer(
        self, chunk: Iterable[str], threshold: float | None = None, cached: bool = False
    ) -> Answers:
        texts = read_texts(list(map(tokens_of, chunk)), self.vectors, cached)
        return self.answer_tokenized(texts, threshold)

    def scores(self, texts: Texts) -> np.ndarray:
        scores = {name: member.scores(texts) for name, member in self.members.items()}
        return weighted_sum(scores, self.weights) + self.bias

    def answer_tokenized(self, texts: Texts, threshold: float | None = None) -> Answers:
        probabilities = to_probabilities(self.scores(texts), self.multi_label)
        known = self._known_words(texts)
        probabilities[[known.isdisjoint(tokens) for tokens in texts.tokens]] = np.nan
        chosen, evidence = self.choose(probabilities, threshold), None
        if isinstance(seeds := self.members.get("seeds"), Seeds):
            frames = [np.flatnonzero(row).tolist() for row in chosen]
            evidence = list(map(", ".join, seeds.evidence_for_each(texts, frames)))
        coverage = Coverage.of(chain(*texts.tokens), known.__contains__)
        return Answers(probabilities, evidence, coverage, chosen if self.multi_label else None)

    def _known_words(self, texts: Texts) -> set[str]:
        """The words that have a vector, or that a regression learnt, as it may a hashtag."""
        words = set(filter(bundled.is_word, chain(*texts.tokens)))
        if isinstance(self.vectors, SentenceModel):
            return words
        known = words & texts.ids.keys()
        for member in self.members.values():
            if isinstance(member, Regression):
                known |= {word for word in words if word.lower() in member.learnt_terms}
        return known

    def save(self, path: Path | str) -> None:
        description: dict[str, Any] = {"labels": self.labels, "vectors": self.vectors.name}
        description["weights"] = self.weights
        tensors = {} if self.seen is None else {"seen": self.seen}
        if isinstance(self.vectors, WordVectors):
            tensors |= bundled.to_tensors(self.vectors)
        else:
            description["encoder_revision"] = self.vectors.revision
            description["encoder_files"] = self.vectors.files_hash
        for name, member in self.members.items():
            tensors |= with_prefix(f"{name}.", member.arrays)
        rest = {"multi_label": self.multi_label, "bias": self.bias, "training": self.training}
        save_tensors(Path(path), KIND, tensors, description | rest)

    @classmethod
    def load(
        cls, path: Path | str, sentence_encoder: Path | str | None = None, device: str = "cpu"
    ) -> "FrameModel":
        """`sentence_encoder` says where the model's own is now; any other is refused."""
        model = cls.read(path)
        if isinstance(recorded := model.vectors, SentenceModel):
            try:
                model = replace(model, vectors=recorded.reopen(sentence_encoder, device))
            except InputError as error:
                raise InputError(f"{path}: its sentence encoder {error}") from error
        elif sentence_encoder:
            raise InputError(f"{path}: was trained on word vectors, not on a sentence encoder")
        with building_model(path):
            word = next(model.vectors.words()) if isinstance(model.vectors, WordVectors) else "a"
            model.scores(read_texts([[word]], model.vectors, cached=False)).reshape(
                len(model.labels)
            )
        return model

    @classmethod
    def read(cls, path: Path | str) -> "FrameModel":
        """What the file holds. Unlike `load`, this does not look for its sentence encoder."""
        tensors, description = load_tensors(Path(path), KIND)
        with building_model(path):
            name, weights = description["vectors"], description["weights"]
            vectors: Vectors
            if revision := description.get("encoder_revision"):
                vectors = SentenceModel(name, revision, files_hash=description.get("encoder_files"))
            else:
                vectors = bundled.from_tensors(name, tensors)
            return cls(
                description["labels"],
                vectors,
                {x: MEMBERS[x](under_prefix(f"{x}.", tensors)) for x in weights},
                weights,
                description["training"],
                description.get("multi_label", False),
                tensors.get("seen"),
                description.get("bias", 0.0),
            )


__getattr__ = old_names(__name__)
