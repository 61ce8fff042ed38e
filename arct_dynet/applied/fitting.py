"""Training an argument model on word vectors, as `arct train` and the estimator do."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from arct_dynet.applied.model import WarrantModel, cleaned
from arct_dynet.data.inputs import Inputs, encode
from arct_dynet.data.items import Item
from arct_dynet.settings import Settings
from embeddings.encoder.files import load_encoder
from embeddings.encoder.initialisers import Weights, with_prefix
from embeddings.tokens import tokenize
from embeddings.vectors.bundled import check_coverage, subset
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import arct_boundaries
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from experiment_kit.runs.records import versions
from experiment_kit.user_files.dev_split import split_off_dev

# Fewer items than this are repeated within an epoch, or annealing would end training too soon.
EPOCH_ITEMS = 600
# At size 100 a token takes about 30 kB in a graph. The task's longest item has 94.
ITEM_TOKENS = 2000
BATCH_TOKENS = 8000


def warrant_pair(item: Item) -> tuple[str, ...]:
    """A key that an item shares with its copies that swap the warrants or negate the claim."""
    return tuple(sorted(warrant.lower() for warrant in item.warrants))


def fit(
    items: Sequence[Item],
    dev: Sequence[Item],
    vectors: WordVectors,
    settings: Settings,
    *,
    encoder_file: Path | None,
    frequent_words: int,
    seed: int,
    engine: Engine,
) -> WarrantModel:
    """Train on `items`, and keep the epoch that is best on `dev`, which may be empty."""
    engine.check()
    encoder = load_encoder(encoder_file) if encoder_file else None
    if encoder:
        encoder.check_vectors(vectors, strict=True)
        settings = replace(settings, size=encoder.size)
    items, dev = list(map(cleaned, items)), list(map(cleaned, dev))
    train, dev = train_and_dev(items, dev, seed)
    tokens = [[word for text in x.texts for word in tokenize(text)] for x in (*train, *dev)]
    settings = _limit_batch_size(settings, [*train, *dev], list(map(len, tokens)))
    words = [word for each in tokens for word in each]
    check_coverage(words, vectors)
    boundaries = arct_boundaries(vectors) | (encoder.boundaries_with(vectors) if encoder else {})
    vectors = subset(vectors, words, frequent_words)
    inputs = encode({"train": train, "dev": dev}, vectors, boundaries)
    inputs = replace(inputs, encoder=encoder.weights if encoder else None)
    log.info(inputs.coverage)
    inputs.splits["train"] *= math.ceil(EPOCH_ITEMS / len(train))
    weights, accuracies = call_in_process(
        _best_weights,
        *(settings, inputs, seed, engine),
        on_progress=lambda epoch: log.info("Epoch {}: dev accuracy {:.3f}".format(*epoch)),
    )
    weights |= with_prefix("boundary.", boundaries)
    training: dict[str, Any] = {"items": len(train), "dev_items": len(dev), "seed": seed}
    training |= {"dev_accuracy": max(accuracies), "epochs": len(accuracies)}
    training |= {"settings": asdict(settings), "versions": versions()}
    training |= {"encoder": encoder_file and str(encoder_file), "frequent_words": frequent_words}
    return WarrantModel(settings.model, weights, vectors, training)


def train_and_dev(
    items: Sequence[Item], dev: Sequence[Item], seed: int
) -> tuple[list[Item], list[Item]]:
    """Set some of `items` aside as a dev set, unless `dev` is given."""
    train, dev = (list(items), list(dev)) if items and dev else _split(items, seed)
    seen = set(map(warrant_pair, train))
    shared = sum(warrant_pair(item) in seen for item in dev)
    log.info(
        f"Training on {len(train):,} items, with {len(dev):,} dev items, "
        f"of which {shared:,} share their warrants with a training item."
    )
    return train, dev


def _limit_batch_size(
    settings: Settings, items: Sequence[Item], lengths: Sequence[int]
) -> Settings:
    """Bound the memory by giving long items smaller batches, and refusing very long ones."""
    if (longest := max(lengths)) > ITEM_TOKENS:
        raise InputError(
            f"the item whose claim begins {items[lengths.index(longest)].claim[:40]!r} has "
            f"{longest:,} tokens in its four texts; training takes {ITEM_TOKENS:,} at most"
        )
    totals = accumulate(heapq.nlargest(settings.batch_size, lengths))
    too_many = sum(total > BATCH_TOKENS for total in totals)
    if too_many:
        settings = replace(settings, batch_size=min(len(items), settings.batch_size) - too_many)
        log.info(f"These items are long, so a batch holds only {settings.batch_size}.")
    return settings


def _best_weights(
    settings: Settings, inputs: Inputs, seed: int, engine: Engine
) -> tuple[Weights, list[float]]:
    """This runs in the child process, which alone may import DyNet."""
    from arct_dynet.learner import best_weights

    return best_weights(settings, inputs, seed, engine)


def _split(items: Sequence[Item], seed: int) -> tuple[list[Item], list[Item]]:
    pairs = list(map(warrant_pair, items))
    if len(set(pairs)) < 2:
        raise InputError("training needs at least two items with different warrants")
    marked = list(zip(items, split_off_dev([0] * len(items), pairs, seed), strict=True))
    return [x for x, is_dev in marked if not is_dev], [x for x, is_dev in marked if is_dev]
