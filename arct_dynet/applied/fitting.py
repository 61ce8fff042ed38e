"""Training an argument model on word vectors, as `arct train` and the estimator do."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import accumulate, chain, compress
from pathlib import Path

import numpy as np

from arct_dynet.applied.model import WarrantModel, cleaned, fingerprints, tokens_of
from arct_dynet.data.inputs import encode
from arct_dynet.data.items import Item
from arct_dynet.settings import Settings
from embeddings.encoder.files import load_encoder
from embeddings.encoder.initialisers import Weights, with_prefix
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
        encoder.check_vectors(vectors)
        settings = replace(settings, size=encoder.size)
    train, dev = train_and_dev(list(map(cleaned, items)), list(map(cleaned, dev)), seed)
    items = train + dev
    tokens = [tokens_of(" ".join(item.texts)) for item in items]
    settings = _limit_batch_size(settings, items, list(map(len, tokens)))
    check_coverage(tokens, vectors)
    boundaries = arct_boundaries(vectors) | (encoder.boundaries_with(vectors) if encoder else {})
    vectors = subset(vectors, chain(*tokens), frequent_words)
    inputs = encode({"train": train, "dev": dev}, vectors, boundaries, tokens_of)
    inputs = replace(inputs, encoder=encoder.weights if encoder else None)
    inputs.splits["train"] *= math.ceil(EPOCH_ITEMS / len(train))
    weights: Weights
    accuracies: list[float]
    weights, accuracies = call_in_process(
        "arct_dynet.learner:best_weights",  # only a process of its own imports DyNet
        *(settings, inputs, seed, engine),
        on_progress=lambda epoch: log.info("Epoch {}: dev accuracy {:.3f}".format(*epoch)),
    )
    weights |= with_prefix("boundary.", boundaries)
    training = {
        "items": len(train),
        "dev_items": len(dev),
        "seed": seed,
        "dev_accuracy": max(accuracies),
        "epochs": len(accuracies),
        "settings": asdict(settings),
        "versions": versions(),
        "encoder": encoder_file and encoder_file.name,
        "frequent_words": frequent_words,
        "cleans_texts": True,
    }
    seen = np.sort(fingerprints(item.texts for item in items))
    return WarrantModel(settings.model, weights, vectors, training, seen)


def train_and_dev(items: list[Item], dev: list[Item], seed: int) -> tuple[list[Item], list[Item]]:
    """Take the dev items out of `items`. Without any, some of `items` become the dev set."""
    if dev:
        is_dev = np.isin(fingerprints(x.texts for x in items), fingerprints(x.texts for x in dev))
    else:
        is_dev = np.array(
            split_off_dev([0] * len(items), list(map(warrant_pair, items)), seed), bool
        )
    train, dev = list(compress(items, ~is_dev)), dev or list(compress(items, is_dev))
    if not train or not dev:
        raise InputError("training needs a dev item, and another item with different warrants")
    log.info(
        f"Training on {len(train):,} of {len(items):,} items, with {len(dev):,} others for dev."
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
