"""What else one might classify frames with. Each takes labelled examples and answers for texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.headlines import Examples
from embeddings.pretrained import NliModel, SentenceModel
from experiment_kit.user_files.regression import logistic_regression

SETFIT_ROUNDS, SETFIT_BATCH, SETFIT_RATE = 20, 16, 2e-5


def tf_idf(train: Examples, texts: Sequence[str]) -> list[Any]:
    model = make_pipeline(TfidfVectorizer(), logistic_regression(10, max_iter=500))
    return list(model.fit([x for x, _ in train], [labels[0] for _, labels in train]).predict(texts))


def tf_idf_for_each(train: Examples, texts: Sequence[str], frames: Sequence[str]) -> np.ndarray:
    """An indicator matrix. Classes are balanced, without which it predicts far too few frames."""
    counted = TfidfVectorizer(sublinear_tf=True)
    features, asked = counted.fit_transform([x for x, _ in train]), counted.transform(texts)
    regression = logistic_regression(10, max_iter=500, class_weight="balanced")
    golds = ([frame in labels for _, labels in train] for frame in frames)
    return np.column_stack([regression.fit(features, gold).predict(asked) for gold in golds])


def _regression(encode: Any, train: Examples, texts: Sequence[str], strength: float) -> list[Any]:
    regression = logistic_regression(strength, max_iter=500)
    regression.fit(encode([x for x, _ in train]), [labels[0] for _, labels in train])
    return list(regression.predict(encode(list(texts))))


def on_vectors(encoder: SentenceModel, train: Examples, texts: Sequence[str]) -> list[Any]:
    return _regression(encoder.vectors, train, texts, 10)


def zero_shot(model: NliModel, frames: Sequence[str], texts: Sequence[str]) -> list[str]:
    """The frame whose name is most entailed, as in Hugging Face's zero-shot pipeline."""
    pairs = [(text, f"This text is about {frame.lower()}.") for text in texts for frame in frames]
    entailment = model.read(pairs).logits[:, 0].reshape(len(texts), len(frames))
    return [frames[best] for best in entailment.argmax(axis=1)]


def setfit(encoder: SentenceModel, train: Examples, texts: Sequence[str]) -> list[Any]:
    """SetFit's recipe (Tunstall et al. 2022), written out here; this is not their library.

    Each round pairs every example with one of its label and one of another. The encoder is tuned
    for one epoch to give those cosines of 1 and 0, and a regression is fitted on its vectors.
    """
    import torch
    from sentence_transformers import SentenceTransformer

    torch.manual_seed(1)
    random, model = np.random.default_rng(1), SentenceTransformer(encoder.name, device="cpu")
    pairs = [
        (text, str(random.choice([x for x, y in train if (y[0] == labels[0]) == same])), same)
        for text, labels in list(train) * SETFIT_ROUNDS
        for same in (True, False)
    ]
    batches = np.array_split(random.permutation(len(pairs)), len(pairs) // SETFIT_BATCH)
    optimiser = torch.optim.AdamW(model.train().parameters())
    rates = np.interp(range(len(batches)), [-1, len(batches) / 10, len(batches)], [0, 1, 0])
    for batch, rate in zip(batches, rates, strict=True):
        *sides, same = zip(*(pairs[at] for at in batch), strict=True)
        first, second = (model(model.preprocess(list(x)))["sentence_embedding"] for x in sides)
        errors = torch.cosine_similarity(first, second) - torch.tensor(same, dtype=torch.float32)
        optimiser.zero_grad()
        errors.square().mean().backward()
        optimiser.param_groups[0]["lr"] = SETFIT_RATE * rate
        optimiser.step()
    return _regression(model.encode, train, texts, 1)
