"""Real training batches, and how many multiplications they take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arct_dynet.data import inputs as arct_inputs
from arct_dynet.data.items import read_split
from arct_dynet.experiments.catalogue import EXPERIMENTS
from embeddings.encoder.packing import pack
from embeddings.nli.corpora import EncodedPairs, locate_nli, read_pairs
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Sentence, Vocabulary, vectors_or_random
from experiment_kit.storage.data_folder import DataFolder
from issue_framing.data import inputs as framing_inputs
from issue_framing.data.corpora import Corpora
from issue_framing.sampler import WeightedCoinSampler
from issue_framing.settings import Settings

ARCT = {"comp-100": "r100fwcomp", "comp-512": "r512fwcomp", "corr-512": "t512fwcompc"}
NAMES = ("framing", *ARCT, "nli-512")
NLI_BATCHES, NLI_BATCH_SIZE = 76, 64  # as many batches as an epoch of ARCT


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    matrix: np.ndarray
    batches: list[Any]  # as our models take them
    fields: list[list[Sequence[Sentence]]]  # of each batch: its sentences, field by field
    labels: list[Sequence[Any]]

    def first(self, steps: int | None) -> "Workload":
        cut = slice(steps)
        return replace(
            self, batches=self.batches[cut], fields=self.fields[cut], labels=self.labels[cut]
        )


def load(name: str, data: DataFolder, vectors: WordVectors) -> Workload:
    """One epoch."""
    batches: list[Any]
    if name == "framing":
        corpora = Corpora(data)
        encoded = framing_inputs.encode(
            {"news": corpora["tweets"]}, corpora["forum"], ((), ()), vectors
        )
        tasks = {"news": encoded.tasks["news"].train}
        batches = list(WeightedCoinSampler(tasks).epoch())
        columns = [list(zip(*batch.examples, strict=True)) for batch in batches]
        matrix, size = encoded.matrix, Settings.hidden_size
    elif name in ARCT:
        settings = EXPERIMENTS[ARCT[name]]
        items = arct_inputs.encode({"": read_split(data, "train")}, vectors)
        batches = arct_inputs.batches(items.splits[""], settings.batch_size)
        columns = [list(zip(*batch, strict=True)) for batch in batches]
        matrix, size = items.matrix, settings.size
    else:
        pairs = [pair for path in locate_nli(data).train for pair in read_pairs(path)]
        chosen = np.random.default_rng(1).permutation(len(pairs))[: NLI_BATCHES * NLI_BATCH_SIZE]
        vocabulary = Vocabulary()
        numbered = EncodedPairs([pairs[number] for number in chosen], vocabulary)
        parts = np.array_split(np.arange(len(chosen)), max(1, len(chosen) // NLI_BATCH_SIZE))
        batches = list(map(numbered.batch, parts))
        columns = [[*fields, labels] for fields, labels in batches]
        matrix, size = vectors_or_random(vocabulary.words, vectors), 512
    return Workload(
        name, size, matrix, batches, [list(x[:-1]) for x in columns], [x[-1] for x in columns]
    )


def lstm_flops(workload: Workload, *, packed: bool, skips_argument: bool) -> float:
    """In the LSTM's matrix products, forward and backward. Frozen inputs get no gradient."""
    size, total = workload.size, 0
    is_framing = workload.name == "framing"
    for fields in workload.fields:
        forward = [sentence for field in fields[2 * skips_argument :] for sentence in field]
        for sentences in [forward] if is_framing else [forward, [x[::-1] for x in forward]]:
            projected = columns = sum(map(len, sentences))
            if packed:
                steps, tokens, _ = pack(sentences)
                projected, columns = len(tokens), sum(len(step.tokens) for step in steps)
            recurrent = 3 * columns * size * (3 if is_framing else 1)
            total += 2 * 4 * size * (2 * projected * workload.matrix.shape[1] + recurrent)
    return total
