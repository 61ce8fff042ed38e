"""What pre-training on NLI is given: its recipe, and the pairs as token ids."""

from dataclasses import dataclass, replace

import numpy as np

from embeddings.nli.corpora import EncodedPairs

SGD_FROM_PAIRS = 200_000  # on fewer pairs, SGD takes too few steps to get far
DEFAULTS = {"sgd": (0.1, 20), "adam": (0.001, 3)}  # each optimiser's rate and number of epochs


@dataclass(frozen=True)
class PretrainingRecipe:
    """How to pre-train. `completed` chooses what is None here, from the amount of data."""

    size: int
    optimizer: str | None = None
    learning_rate: float | None = None
    max_epochs: int | None = None
    max_pairs: int | None = None
    classifier_size: int = 512
    tanh: bool = False
    batch_size: int = 64
    seed: int = 1

    def completed(self, pairs: int) -> "PretrainingRecipe":
        optimizer = self.optimizer or ("sgd" if pairs >= SGD_FROM_PAIRS else "adam")
        rate, epochs = DEFAULTS[optimizer]
        rate, epochs = self.learning_rate or rate, self.max_epochs or epochs
        return replace(self, optimizer=optimizer, learning_rate=rate, max_epochs=epochs)


@dataclass(frozen=True)
class NliInputs:
    matrix: np.ndarray
    train: EncodedPairs
    dev: EncodedPairs
