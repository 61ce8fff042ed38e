"""`issue-framing run codebook`: the shipped codebook and unlabelled posts, scored on the forum."""

import os
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from embeddings.pretrained import SentenceModel
from embeddings.vectors.bundled import subset
from embeddings.vectors.table import WordVectors
from experiment_kit.engine import Engine
from issue_framing.applied.classifier.codebook import SHIPPED, read_codebook
from issue_framing.applied.classifier.fitting import fit_classifier
from issue_framing.applied.classifier.inputs import ClassifierSettings, TrainingData
from issue_framing.applied.classifier.seeds import seed_members
from issue_framing.applied.classifier.texts import Vectors, read_texts
from issue_framing.data.corpora import FRAME_NAMES, Corpus
from issue_framing.data.inputs import Inputs, encode
from issue_framing.metric import scored_by_probability, target_splits
from issue_framing.settings import Settings

# Raise this when the classifier's answers change, so that older records are not reused.
REVISION = 2
ENCODER = SentenceModel(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)


@dataclass(frozen=True)
class CodebookInputs:
    material: TrainingData
    vectors: Vectors
    forum: Inputs

    def tokens(self, split: str) -> list[list[str]]:
        examples = getattr(self.forum.target, split)
        return [[self.forum.words[token] for token in each.sentence] for each in examples]


def prepare(unlabelled: Corpus, forum: Corpus, vectors: Vectors) -> CodebookInputs:
    codebook = read_codebook(SHIPPED, only=list(FRAME_NAMES.values()))
    posts = [example.text.split() for example in unlabelled.train]
    encoded = encode({}, forum, ((), ()), None)
    if isinstance(vectors, WordVectors):
        vectors = subset(vectors, chain(encoded.words, *posts, *codebook.values()), frequent=0)
    inputs = CodebookInputs(TrainingData(unlabelled=posts, codebook=codebook), vectors, encoded)
    if isinstance(vectors, SentenceModel):
        # The encoder runs here, where its progress shows, and the run finds all in the cache.
        texts = read_texts([*posts, *inputs.tokens("dev"), *inputs.tokens("test")], vectors)
        seed_members(codebook, texts, vectors)
    return inputs


def run(settings: Settings, inputs: CodebookInputs, seed: int, engine: Engine) -> dict[str, Any]:
    started = sum(os.times()[:4])  # the network trains in a child process
    epochs = min(settings.max_epochs, ClassifierSettings.max_epochs)
    chosen = ClassifierSettings(max_epochs=epochs, seed=seed, engine=engine)
    model = fit_classifier(inputs.material, inputs.vectors, chosen)
    cpu_seconds, found = sum(os.times()[:4]) - started, {}
    for split in target_splits(settings):
        texts = read_texts(inputs.tokens(split), model.vectors)
        probabilities = model.answer_tokenized(texts).probabilities
        found[split] = np.nan_to_num(probabilities, nan=1 / len(model.labels))
    record = {"epochs": model.training["epochs"], "cpu_seconds": cpu_seconds}
    return record | scored_by_probability(inputs.forum.target, found)
