"""Our own frame classifier, as `train` fits it, and its file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights, under_prefix, with_prefix
from embeddings.pretrained import SentenceModel
from embeddings.vectors import bundled
from embeddings.vectors.table import WordVectors, word_hashes
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import building_model, load_tensors, save_tensors
from experiment_kit.user_files.coverage import Coverage
from experiment_kit.user_files.predictions import Answers
from issue_framing.applied.classifier.members import MEMBERS, Member, Regression, Seeds
from issue_framing.applied.classifier.predictor import FramePredictor
from issue_framing.applied.classifier.scoring import THRESHOLD, to_probabilities, weighted_sum
from issue_framing.applied.classifier.texts import (
    Texts,
    Tokens,
    Vectors,
    canonical_text,
    read_texts,
    tokens_of,
)

KIND = "framing model"


@dataclass(frozen=True)
class FrameModel(FramePredictor):
    """Its score for a frame is the weighted sum of its members' scores."""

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

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """Whether each text was a training or dev example. The oldest files record none."""
        return self._has_seen(map(tokens_of, texts))

    def _has_seen(self, texts: Iterable[Tokens]) -> np.ndarray:
        seen = np.zeros(0, "<u8") if self.seen is None else self.seen
        return np.isin(word_hashes(map(canonical_text, texts)), seen)

    def choose(self, probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """True for each predicted label: the likeliest, or with `multi_label` all likely enough."""
        if self.multi_label:
            return probabilities >= (THRESHOLD if threshold is None else threshold)
        return super().choose(probabilities, threshold)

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
            evidence = seeds.evidence(texts, chosen)
        coverage = Coverage.of(chain(*texts.tokens), known.__contains__)
        answers = Answers(probabilities, evidence, coverage, chosen if self.multi_label else None)
        return replace(answers, trained_on=self._has_seen(texts.tokens))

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
        """Open a file from `train`. `sentence_encoder` says where its encoder is now."""
        tensors, description = load_tensors(Path(path), KIND)
        if "paper_model" in description:
            raise InputError(f"{path}: holds the paper's model; open it with FrameClassifier.load")
        with building_model(path):
            model = cls.from_tensors(tensors, description)
        return model.ready_to_predict(path, sentence_encoder, device)

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "FrameModel":
        """Build what a file holds, without looking for its sentence encoder."""
        name, weights = description["vectors"], description["weights"]
        vectors: Vectors
        if revision := description.get("encoder_revision"):
            vectors = SentenceModel(name, revision, files_hash=description.get("encoder_files"))
        else:
            vectors = bundled.from_tensors(name, tensors)
        return cls(
            description["labels"],
            vectors,
            {member: MEMBERS[member](under_prefix(f"{member}.", tensors)) for member in weights},
            weights,
            description["training"],
            description.get("multi_label", False),
            tensors.get("seen"),
            description.get("bias", 0.0),
        )

    def ready_to_predict(
        self, path: Path | str, sentence_encoder: Path | str | None, device: str
    ) -> "FrameModel":
        """Find the model's own sentence encoder, and check that the arrays in `path` fit it."""
        model = self
        if isinstance(self.vectors, SentenceModel):
            try:
                model = replace(self, vectors=self.vectors.reopen(sentence_encoder, device))
            except InputError as error:
                raise InputError(f"{path}: its sentence encoder {error}") from error
        elif sentence_encoder:
            raise InputError(f"{path}: was trained on word vectors, not on a sentence encoder")
        with building_model(path):
            word = next(model.vectors.words()) if isinstance(model.vectors, WordVectors) else "a"
            probe = read_texts([[word]], model.vectors, cached=False)
            model.scores(probe).reshape(len(model.labels))
        return model
