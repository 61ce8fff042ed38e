"""An argument model for users on a pre-trained NLI transformer: zero-shot, or with a head."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.classifier import nli_scores
from arct_dynet.classifier.fitting import train_and_dev
from arct_dynet.classifier.model import KIND, cleaned
from arct_dynet.data.items import Item
from embeddings.encoder.initialisers import Weights
from embeddings.pretrained import NliModel, backend
from embeddings.vectors.bundled import is_word
from experiment_kit.classifiers.predictions import Answers, in_chunks
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors


def _is_readable(item: Item) -> bool:
    return all(map(is_word, item.texts))


@dataclass(frozen=True)
class NliWarrantModel:
    transformer: NliModel
    head: np.ndarray | None = None
    training: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, items: Sequence[Item]) -> np.ndarray:
        """Of each warrant, through the cache. An item gets NaN if one of its texts has no word."""
        return in_chunks(lambda chunk: self.answer(chunk, cached=True).probabilities, items, 2)

    def answer(self, items: Iterable[Item], *, cached: bool = False) -> Answers:
        given = list(map(cleaned, items))
        probabilities = np.full((len(given), 2), np.nan)
        if readable := [number for number, item in enumerate(given) if _is_readable(item)]:
            chosen = [given[number] for number in readable]
            contrasts = nli_scores.contrasts(self.transformer, chosen, cached=cached)
            probabilities[readable] = nli_scores.probabilities(self.head, contrasts)
        return Answers(probabilities)

    def opened(self, name: Path | str | None = None, device: str = "cpu") -> "NliWarrantModel":
        """With its transformer at hand, perhaps under another `name` but never another revision."""
        recorded = self.transformer
        found = NliModel.open(name or recorded.name, recorded.revision, device)
        return replace(self, transformer=found)

    def save(self, path: Path | str) -> None:
        recorded = {"name": self.transformer.name, "revision": self.transformer.revision}
        tensors = {} if self.head is None else {"head": self.head}
        save_tensors(Path(path), KIND, tensors, {"nli_model": recorded, "training": self.training})

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "NliWarrantModel":
        transformer = NliModel(*(description["nli_model"][key] for key in ("name", "revision")))
        return cls(transformer, tensors.get("head"), description["training"])


def fit_nli(
    items: Sequence[Item],
    dev: Sequence[Item],
    transformer: NliModel,
    settings: nli_scores.HeadSettings,
    *,
    seed: int,
) -> NliWarrantModel:
    """With no `items` the model is zero-shot. Dev chooses nothing, so its score is held out."""
    train, dev = (list(filter(_is_readable, map(cleaned, each))) for each in (items, dev))
    head = None
    if items:
        train, dev = train_and_dev(train, dev, seed)
        contrasts = nli_scores.contrasts(transformer, train)
        # On the CPU, so that a GPU for the transformer needs no DyNet built for it.
        head = call_in_process(nli_scores.train_head, settings, contrasts, Engine())
    else:
        transformer.read([("", "")], cached=False)  # so that weights that do not load fail now
    training: dict[str, Any] = {"items": len(train), "dev_items": len(dev), "dev_accuracy": None}
    if dev:
        contrasts = nli_scores.contrasts(transformer, dev)
        for key, weights in (("dev_accuracy", head), ("zero_shot_dev_accuracy", None)):
            training[key] = float(nli_scores.are_correct(weights, contrasts).mean())
    training |= {"epochs": settings.max_epochs if items else 0, "seed": seed}
    training |= {"settings": asdict(settings), "versions": versions() | backend.versions()}
    return NliWarrantModel(transformer, head, training)
