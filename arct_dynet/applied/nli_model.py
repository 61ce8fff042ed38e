"""An argument model on a pre-trained NLI transformer, either zero-shot or with a trained head."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.applied import nli_scores
from arct_dynet.applied.fitting import train_and_dev
from arct_dynet.applied.model import KIND, cleaned
from arct_dynet.data.items import Item
from embeddings.encoder.initialisers import Weights
from embeddings.pretrained import NliModel, backend
from embeddings.vectors.bundled import is_word
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files.predictions import Answers, in_chunks


def _is_readable(item: Item) -> bool:
    return all(map(is_word, item.texts))


@dataclass(frozen=True)
class NliWarrantModel:
    transformer: NliModel
    head: np.ndarray | None = None
    training: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, items: Sequence[Item]) -> np.ndarray:
        """A column for each warrant, or NaN if a text has no word. This uses the feature cache."""
        return in_chunks(lambda chunk: self.answer(chunk, cached=True).probabilities, items, 2)

    def answer(self, items: Iterable[Item], *, cached: bool = False) -> Answers:
        given = list(map(cleaned, items))
        probabilities = np.full((len(given), 2), np.nan)
        if readable := [number for number, item in enumerate(given) if _is_readable(item)]:
            chosen = [given[number] for number in readable]
            differences = nli_scores.warrant_differences(self.transformer, chosen, cached=cached)
            probabilities[readable] = nli_scores.probabilities(self.head, differences)
        return Answers(probabilities)

    def opened(self, name: Path | str | None = None, device: str = "cpu") -> "NliWarrantModel":
        """Find the transformer again. `name` may give another place, but not other weights."""
        return replace(self, transformer=self.transformer.reopen(name, device))

    def save(self, path: Path | str) -> None:
        recorded = {
            "name": self.transformer.name,
            "revision": self.transformer.revision,
            "files_hash": self.transformer.files_hash,
        }
        tensors = {} if self.head is None else {"head": self.head}
        save_tensors(Path(path), KIND, tensors, {"nli_model": recorded, "training": self.training})

    @classmethod
    def from_tensors(cls, tensors: Weights, description: dict[str, Any]) -> "NliWarrantModel":
        recorded = description["nli_model"]
        transformer = NliModel(
            recorded["name"], recorded["revision"], files_hash=recorded.get("files_hash")
        )
        return cls(transformer, tensors.get("head"), description["training"])


def fit_nli(
    items: Sequence[Item],
    dev: Sequence[Item],
    transformer: NliModel,
    settings: nli_scores.HeadSettings,
    *,
    seed: int,
) -> NliWarrantModel:
    """Train a head on `items`, or make a zero-shot model if there are none.

    Nothing is chosen on `dev`, so its score is a held-out one.
    """
    train, dev = (list(filter(_is_readable, map(cleaned, each))) for each in (items, dev))
    head = None
    if items:
        train, dev = train_and_dev(train, dev, seed)
        differences = nli_scores.warrant_differences(transformer, train)
        # The head trains on the CPU, so that a transformer on a GPU needs no CUDA build of DyNet.
        head = call_in_process(nli_scores.train_head, settings, differences, Engine())
    else:
        transformer.read([("", "")], cached=False)  # so that weights that do not load fail now
    training: dict[str, Any] = {"items": len(train), "dev_items": len(dev), "dev_accuracy": None}
    if dev:
        differences = nli_scores.warrant_differences(transformer, dev)
        for key, weights in (("dev_accuracy", head), ("zero_shot_dev_accuracy", None)):
            training[key] = float(nli_scores.are_correct(weights, differences).mean())
    training |= {"epochs": settings.max_epochs if items else 0, "seed": seed}
    training |= {"settings": asdict(settings), "versions": versions() | backend.versions()}
    return NliWarrantModel(transformer, head, training)
