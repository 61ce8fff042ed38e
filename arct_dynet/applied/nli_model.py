"""An argument model on a pre-trained NLI transformer, either zero-shot or with a trained head."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arct_dynet.applied import nli_scores
from arct_dynet.applied.fitting import train_and_dev
from arct_dynet.applied.model import KIND, WarrantPredictor, cleaned, fingerprints
from arct_dynet.data.items import Item
from embeddings.pretrained import NliModel, backend
from embeddings.vectors.bundled import is_word
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.runs.records import versions
from experiment_kit.storage.tensor_files import save_tensors
from experiment_kit.user_files.predictions import Answers


def _is_readable(item: Item) -> bool:
    return all(map(is_word, item.texts))


@dataclass
class NliWarrantModel(WarrantPredictor):
    transformer: NliModel
    head: np.ndarray | None
    training: dict[str, Any]
    seen: Any = ()

    def answer(self, chunk: list[Item], threshold: Any = None, cached: bool = False) -> Answers:
        """An item gets NaN if one of its texts has no word."""
        items = list(map(cleaned, chunk))
        differences = nli_scores.warrant_differences(self.transformer, items, cached=cached)
        probabilities = nli_scores.probabilities(self.head, differences)
        probabilities[[not _is_readable(item) for item in items]] = np.nan
        return Answers(probabilities, self.trained_on(items))

    def save(self, path: Path | str) -> None:
        recorded = asdict(self.transformer)
        del recorded["device"]
        tensors = {"seen": self.seen} | ({} if self.head is None else {"head": self.head})
        save_tensors(Path(path), KIND, tensors, {"nli_model": recorded, "training": self.training})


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
    return NliWarrantModel(transformer, head, training, fingerprints(x.texts for x in train))
