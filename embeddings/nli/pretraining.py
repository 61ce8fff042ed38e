"""Pre-training an encoder on NLI: the schedule, and resuming after an interruption.

Each epoch runs in a fresh process, from weights alone. DyNet cannot save Adam's moments, so
they start anew in every epoch, and a job that was interrupted ends like one that was not.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from embeddings.encoder import initialisers
from embeddings.encoder.files import Encoder
from embeddings.encoder.initialisers import Weights, pytorch_layer, under_prefix, with_prefix
from embeddings.nli.corpora import ALL_TRAINING_PAIRS, LABELS, EncodedPairs, NliFiles, read_pairs
from embeddings.nli.recipe import NliInputs, PretrainingRecipe
from embeddings.vectors.sources import VectorSource
from embeddings.vectors.table import load_vectors
from embeddings.vectors.vocabulary import Vocabulary, arct_boundaries, vectors_or_random
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import digest
from experiment_kit.storage.tensor_files import load_tensors, save_tensors

# Raise this when a change of code changes the encoder that pre-training gives. It is part of the
# name of every cached encoder, so raising it makes users pre-train again.
REVISION = 2
MINIMUM_RATE = 1e-5
MADE_UP = "made-up sample data (model-labelled); the scores mean nothing"
BATCHES_PER_PROCESS = 1500
TRAIN_EPOCH = "embeddings.nli.model:train_epoch"  # by name, as only the child may import DyNet


def next_rate(recipe: PretrainingRecipe, accuracies: list[float]) -> float | None:
    """The next epoch's rate, or None to stop (Conneau et al. 2017, section 3.3).

    `accuracies` holds the dev accuracy of every epoch so far.
    """
    assert recipe.learning_rate and recipe.max_epochs
    failures = sum(x <= max(accuracies[:epoch]) for epoch, x in enumerate(accuracies) if epoch)
    decay = 0.99 ** len(accuracies) if recipe.optimizer == "sgd" else 1.0
    rate = recipe.learning_rate * decay / 5**failures
    is_over = len(accuracies) >= recipe.max_epochs or (failures and rate < MINIMUM_RATE)
    return None if is_over else rate


def initial_weights(recipe: PretrainingRecipe, input_size: int) -> Weights:
    random, width = np.random.default_rng(recipe.seed), recipe.classifier_size
    return {
        **with_prefix("encoder.", initialisers.pytorch_bilstm(random, input_size, recipe.size)),
        **pytorch_layer(random, "first", width, 8 * recipe.size),
        **pytorch_layer(random, "second", width, width),
        **pytorch_layer(random, "output", len(LABELS), width),
    }


def parts_of_epoch(recipe: PretrainingRecipe, pairs: int) -> list[slice]:
    """The parts of an epoch that get a process each, so that a lost worker costs only one.

    SGD has no state but the weights, so cutting its epoch changes nothing. Adam's is not cut.
    """
    is_cut = recipe.optimizer == "sgd"
    length = BATCHES_PER_PROCESS * recipe.batch_size if is_cut else pairs
    return [slice(start, start + length) for start in range(0, pairs, length)]


@dataclass(frozen=True)
class Pretraining:
    """One job of pre-training."""

    recipe: PretrainingRecipe
    files: NliFiles
    vectors: VectorSource
    engine: Engine
    made_up: bool = False  # the data is the sample

    def key(self, revision: int = REVISION) -> str:
        """A hash of all that the encoder depends on, under which it is cached."""
        inputs = [self.files.checksums(), self.vectors.checksum()]
        return digest([asdict(self.recipe), asdict(self.engine), inputs, revision])

    def run(
        self, out: Path, call: Callable[..., Any] = call_in_process, *, progress: bool = False
    ) -> Encoder:
        """Train, or continue from the state file beside `out`, and save the best epoch there."""
        vectors, vocabulary = load_vectors(self.vectors), Vocabulary()
        train, dev = self._read(vocabulary)
        log.info(vocabulary.coverage(vectors))
        recipe = self.recipe.completed(len(train))
        state_path = out.with_name(out.name + ".state")
        weights, best, accuracies, revision = self._resume(state_path)
        # A job that release 1.0.0 began goes on with the start token that it began with.
        boundaries = arct_boundaries(vectors) if revision > 1 else None
        inputs = NliInputs(vectors_or_random(vocabulary.words, vectors, boundaries), train, dev)
        weights = weights or initial_weights(recipe, vectors.dimension)
        while (rate := next_rate(recipe, accuracies)) is not None:
            epoch = len(accuracies) + 1
            with tqdm(total=len(train), unit="pair", leave=False, disable=not progress) as bar:
                for part in parts_of_epoch(recipe, len(train)):
                    arguments = (recipe, inputs, weights, rate, epoch, self.engine, part)
                    weights, accuracy = call(TRAIN_EPOCH, *arguments, on_progress=bar.update)
            if accuracy > max(accuracies, default=-1):
                best = under_prefix("encoder.", weights)
            accuracies.append(accuracy)
            tensors = with_prefix("last.", weights) | with_prefix("best.", best)
            state = {"key": self._resume_key(revision), "dev_accuracies": accuracies}
            save_tensors(state_path, "pretraining state", tensors, state)
            log.info(f"NLI, d = {recipe.size}, epoch {epoch}: dev accuracy {accuracy:.4f}")
        origin = self._origin(recipe, len(train), accuracies)
        encoder = Encoder(best, origin=origin, boundaries=boundaries).with_vectors(vectors)
        encoder.save(out)
        state_path.unlink(missing_ok=True)
        return encoder

    def _read(self, vocabulary: Vocabulary) -> tuple[EncodedPairs, EncodedPairs]:
        train = [pair for path in self.files.train for pair in read_pairs(path)]
        dev = read_pairs(self.files.dev, "dev")
        if (limit := self.recipe.max_pairs) and limit < len(train):
            chosen = np.random.default_rng(self.recipe.seed).choice(len(train), limit, False)
            train = [train[number] for number in chosen]
        return EncodedPairs(train, vocabulary), EncodedPairs(dev, vocabulary)

    def _resume_key(self, revision: int) -> str:
        """The key without the cap on epochs, as a job may be resumed with another cap."""
        return replace(self, recipe=replace(self.recipe, max_epochs=None)).key(revision)

    def _resume(self, state_path: Path) -> tuple[Weights, Weights, list[float], int]:
        if not state_path.exists():
            return {}, {}, [], REVISION
        tensors, state = load_tensors(state_path, "pretraining state")
        revisions = {self._resume_key(x): x for x in range(1, REVISION + 1)}
        if state["key"] not in revisions:
            raise InputError(
                f"{state_path}: an unfinished job with other settings or data; "
                "delete it or choose another --out"
            )
        accuracies = state["dev_accuracies"]
        log.info(f"Continuing after epoch {len(accuracies)}.")
        last, best = under_prefix("last.", tensors), under_prefix("best.", tensors)
        return last, best, accuracies, revisions[state["key"]]

    def _origin(
        self, recipe: PretrainingRecipe, pairs: int, accuracies: list[float]
    ) -> dict[str, Any]:
        stand_ins = [MADE_UP] if self.made_up else []
        if pairs < ALL_TRAINING_PAIRS:
            stand_ins.append(f"an NLI subset ({pairs:,} of {ALL_TRAINING_PAIRS:,} pairs)")
        return {
            "recipe": asdict(recipe),
            "pairs": pairs,
            "checksums": self.files.checksums(),
            "dev_accuracies": accuracies,
            "dev_accuracy": max(accuracies),
            "stand_ins": stand_ins,
        }
