"""Our own frame classifier, as `train` fits it, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.pretrained import SentenceModel
from embeddings.vectors import bundled
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files import unescape_formula
from experiment_kit.user_files.predictions import Answers, Model, coverage, to_probabilities
from issue_framing.applied.classifier.members import MEMBERS, Member, Regression, Seeds
from issue_framing.applied.classifier.texts import (
    Texts,
    Tokens,
    Vectors,
    fingerprints,
    older_tokens_of,
    read_texts,
    tokens_of,
)

KIND = "framing model"


class FramePredictor(Model):
    """What our classifier shares with the paper's models."""

    labels: list[str]

    @property
    def codebook(self) -> list[str]:
        """The labels, if they are the frames of a codebook. A user's label may shorten those."""
        return self.labels if self.training.get("codebook") else []

    def tokens(self, texts: Iterable[str]) -> list[Tokens]:
        """Read texts as they were read in training."""
        raise NotImplementedError

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether it saw a label of each text in training. The oldest files record none."""
        return self.has_seen(self.tokens(map(unescape_formula, texts)))

    def has_seen(self, texts: Iterable[Tokens]) -> np.ndarray:
        return np.isin(fingerprints(texts), self.seen)


@dataclass
class FrameModel(FramePredictor):
    """Its score for a frame is the weighted sum of its members' scores."""

    labels: list[str]
    vectors: Vectors  # word vectors travel in the file; a sentence encoder is only named there
    members: dict[str, Member]
    weights: dict[str, float]
    training: dict[str, Any]
    multi_label: bool = False
    bias: float = 0.0  # added to every label's score
    seen: Any = ()

    def tokens(self, texts: Iterable[str]) -> list[Tokens]:
        return list(map(tokens_of if "cleans_texts" in self.training else older_tokens_of, texts))

    def answer(self, chunk: list[str], threshold: Any = None, cached: bool = False) -> Answers:
        tokens = self.tokens(chunk)
        texts = read_texts(tokens or [[]], self.vectors, cached, "cleans_texts" in self.training)
        answers = self.answer_tokenized(texts)
        if isinstance(seeds := self.members.get("seeds"), Seeds):
            evidence = seeds.evidence(texts, self.choose(answers.probabilities, threshold))
            return answers._replace(columns={"evidence": evidence})
        return answers

    def scores(self, texts: Texts) -> np.ndarray:
        parts = (weight * self.members[x].scores(texts) for x, weight in self.weights.items())
        return np.asarray(sum(parts, self.bias))

    def answer_tokenized(self, texts: Texts) -> Answers:
        known = texts.known_words()
        for member in self.members.values():
            if isinstance(member, Regression):  # which may have learnt a hashtag, with no vector
                known |= {x for x in chain(*texts.tokens) if x.lower() in member.learnt_words}
        probabilities = to_probabilities(self.scores(texts), self.multi_label)
        probabilities[list(map(known.isdisjoint, texts.tokens))] = np.nan
        return Answers(probabilities, self.has_seen(texts.tokens), coverage(texts.tokens, known))

    def save(self, path: Path | str) -> None:
        names = ("labels", "weights", "training", "multi_label", "bias")
        description = {name: getattr(self, name) for name in names} | {"vectors": self.vectors.name}
        tensors = {} if self.seen is None else {"seen": self.seen}  # None in an older pickle
        if isinstance(self.vectors, SentenceModel):
            description["encoder_revision"] = self.vectors.revision
            description["encoder_files"] = self.vectors.files_hash
        else:
            tensors |= bundled.to_tensors(self.vectors)
        for name, member in self.members.items():
            tensors |= with_prefix(f"{name}.", member.arrays)
        save_tensors(Path(path), KIND, tensors, description)

    @classmethod
    def from_tensors(cls, tensors: Weights, description: Any, device: str) -> "FrameModel":
        """Build what a file holds, without looking for its sentence encoder."""
        name, weights = description["vectors"], description["weights"]
        vectors: Vectors
        if revision := description.get("encoder_revision"):
            vectors = SentenceModel(name, revision, device, description.get("encoder_files"))
        else:
            vectors = bundled.from_tensors(name, tensors)
        return cls(
            description["labels"],
            vectors,
            {member: MEMBERS[member](under_prefix(f"{member}.", tensors)) for member in weights},
            weights,
            description["training"],
            description.get("multi_label", False),
            description.get("bias", 0.0),
            tensors.get("seen", ()),
        )
