"""The same models written plainly in PyTorch: a packed `nn.LSTM`, and the whole model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, dropout, relu
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from benchmarks.workloads import Workload
from embeddings.encoder.initialisers import Weights
from embeddings.vectors.vocabulary import Sentence

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def run_lstm(lstm: Any, table: Any, sentences: Sequence[Sentence]) -> Any:
    padded = pad_sequence([torch.tensor(sentence) for sentence in sentences])
    return lstm(
        pack_padded_sequence(table[padded], list(map(len, sentences)), enforce_sorted=False)
    )


def max_pooled(lstm: Any, table: Any, sentences: Sequence[Sentence], padding: float) -> Any:
    outputs, _ = pad_packed_sequence(run_lstm(lstm, table, sentences)[0], padding_value=padding)
    return outputs.max(dim=0).values


def stepper(workload: Workload) -> Callable[[int], object]:
    table, size, kind = torch.tensor(workload.matrix), workload.size, workload.name.split("-")[0]
    is_framing = kind == "framing"
    lstm = nn.LSTM(table.shape[1], size, 2 if is_framing else 1, bidirectional=not is_framing)
    shapes = {
        "framing": [(size, 5)],
        "comp": [(4 * size, 512), (2 * size, 512), (1024, 1)],
        "corr": [(4 * size, 512), (2 * size, 512), (1536, 2)],
        "nli": [(8 * size, 512), (512, 512), (512, 3)],
    }
    layers = nn.ModuleList(nn.Linear(*shape) for shape in shapes[kind])
    parameters = [*lstm.parameters(), *layers.parameters()]
    optimiser = (
        torch.optim.SGD(parameters, 0.1) if is_framing else torch.optim.Adam(parameters, 0.002)
    )

    def scores(fields: list[Sequence[Sentence]]) -> Any:
        sentences = [sentence for field in fields for sentence in field]
        if is_framing:
            return layers[0](run_lstm(lstm, table, sentences)[1][0][-1])
        if kind == "nli":
            u, v = max_pooled(lstm, table, sentences, -1.0).chunk(2)
            return layers[2](layers[1](layers[0](torch.cat([u, v, (u - v).abs(), u * v], 1))))
        claim, reason, *encoded = dropout(max_pooled(lstm, table, sentences, 0.0), 0.1).chunk(4)
        argument = dropout(relu(layers[0](torch.cat([claim, reason], 1))), 0.1)
        warrants = [dropout(relu(layers[1](each)), 0.1) for each in encoded]
        if kind == "corr":
            return layers[2](torch.cat([argument, *warrants], 1))
        return torch.cat([layers[2](torch.cat([argument, each], 1)) for each in warrants], 1)

    def step(number: int) -> None:
        gold = workload.labels[number]
        if is_framing:
            gold = [[each.count(label) / len(each) for label in range(5)] for each in gold]
        optimiser.zero_grad()
        cross_entropy(scores(workload.fields[number]), torch.tensor(gold)).backward()
        if kind in ("framing", "nli"):
            nn.utils.clip_grad_norm_(parameters, 5)
        optimiser.step()

    return step


def encoder(
    weights: Weights, matrix: np.ndarray, batch_size: int
) -> Callable[[Sequence[Sentence]], np.ndarray]:
    """InferSent's way: sorted by length, then batch by batch."""
    lstm = nn.LSTM(matrix.shape[1], weights["weight_hh_l0"].shape[1], bidirectional=True)
    lstm.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    table = torch.tensor(matrix)

    def encode(sentences: Sequence[Sentence]) -> np.ndarray:
        order = np.argsort([-len(sentence) for sentence in sentences])
        groups = [order[at : at + batch_size] for at in range(0, len(order), batch_size)]
        with torch.inference_mode():
            parts = [
                max_pooled(lstm, table, [sentences[x] for x in group], -1.0) for group in groups
            ]
        return torch.cat(parts).numpy()[np.argsort(order)]

    return encode
