"""Scoring warrants with a frozen NLI model. As in COMP, the same weights score both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arct_dynet.data.items import Item
from embeddings.pretrained import NliModel
from experiment_kit.engine import Engine
from experiment_kit.runs.settings import ABOVE_ZERO, COUNT, NOT_NEGATIVE, check_settings, setting

# The raw logits are far too confident. This factor gave the lowest loss on ARCT's dev set.
ZERO_SHOT_SCALE = 0.2


@dataclass(frozen=True)
class HeadSettings:
    """How the linear head is trained. The defaults were chosen on ARCT's two dev sets."""

    # The penalty is added to the summed loss, so it matters less as the labels grow in number.
    penalty: float = setting(
        0.1,
        "Strength of the L2 penalty on the head that the nli-head experiments train.",
        NOT_NEGATIVE,
    )
    learning_rate: float = setting(0.2, "Adam's learning rate in the first epoch.", ABOVE_ZERO)
    max_epochs: int = setting(
        200, "Number of epochs, each of which is one step on all items.", COUNT
    )

    def __post_init__(self) -> None:
        check_settings(self)


class WarrantDifferences(NamedTuple):
    """For each item, the second warrant's features less the first's.

    A linear score needs no more, as the softmax over two scores sees only their difference.
    """

    entailment: np.ndarray  # the entailment logit less the contradiction logit
    means: np.ndarray  # the hidden states, averaged over tokens
    labels: np.ndarray


def as_sentence(text: str) -> str:
    """Add a capital and a full stop, as warrants are clauses and NLI models expect sentences."""
    text = " ".join(text.split())
    return text[:1].upper() + text[1:] + ("." if text[-1:].isalnum() else "")


def warrant_differences(
    model: NliModel, items: Sequence[Item], *, cached: bool = True
) -> WarrantDifferences:
    """The premise is "Reason. Warrant." and the hypothesis "Claim."."""
    pairs = [
        (f"{as_sentence(item.reason)} {as_sentence(warrant)}", as_sentence(item.claim))
        for item in items
        for warrant in item.warrants
    ]
    logits, means = (each[1::2] - each[::2] for each in model.read(pairs, cached=cached))
    entailment, _, contradiction = logits.T
    return WarrantDifferences(
        entailment - contradiction, means, np.array([item.label for item in items])
    )


def probabilities(head: np.ndarray | None, items: WarrantDifferences) -> np.ndarray:
    """A column for each warrant, from the head or, without one, from the model's own logits."""
    margins = ZERO_SHOT_SCALE * items.entailment if head is None else items.means @ head
    return (1 + np.outer(np.tanh(margins.astype(float) / 2), [-1, 1])) / 2  # their softmax


def are_correct(head: np.ndarray | None, items: WarrantDifferences) -> np.ndarray:
    return probabilities(head, items).argmax(axis=1) == items.labels


def train_head(settings: HeadSettings, train: WarrantDifferences, engine: Engine) -> np.ndarray:
    """Train the head z with Adam. It starts from zero and no step is random, so it needs no seed.

    This imports DyNet, so call it in a process of its own.
    """
    import _dynet as dy

    from experiment_kit.engine import graphs

    count, width = train.means.shape
    # Each feature gets the same spread, and an item a length of about 1. The second term keeps
    # a feature from swelling because a handful of items happen to agree on it.
    squares = np.mean(train.means**2, axis=0)
    scale = np.sqrt(width * (squares + squares.mean() / count)).clip(min=1e-12)
    towards_correct = train.means / scale * np.where(train.labels, 1, -1)[:, None]

    graphs.start(engine, 1)
    trained, fixed = dy.ParameterCollection(), dy.ParameterCollection()
    head = graphs.add_parameter(trained, np.zeros(width))
    features = graphs.add_parameter(fixed, towards_correct)

    def objective() -> dy.Expression:
        z = head.expr(update=True)
        loss = graphs.logistic_loss(features.expr(update=False) * z)
        return (loss + dy.squared_norm(z) * (settings.penalty / 2)) / count

    trainer = graphs.adam(trained, settings.learning_rate)
    for epoch in range(settings.max_epochs):
        trainer.learning_rate = settings.learning_rate * (1 - epoch / settings.max_epochs)
        graphs.backward(engine, objective)
        trainer.update()
    return graphs.values_of(head) / scale
