"""The loss of a labelled batch, and that of the domain adversary."""

from collections.abc import Sequence

import _dynet as dy
import numpy as np

from experiment_kit.engine.graphs import Affine

Gold = Sequence[Sequence[int]]


def cross_entropy(scores: dy.Expression, gold: Gold) -> dy.Expression:
    """The mean over sentences of the mean of −log p over each one's gold labels (section 4)."""
    (classes, *_), _ = scores.dim()
    targets = np.zeros((len(gold), classes))
    for row, labels in zip(targets, gold, strict=True):
        for label in labels:
            row[label] += 1 / len(labels)
    batch = dy.reshape(dy.inputVector(targets.ravel().tolist()), (classes,), batch_size=len(gold))
    return -dy.mean_batches(dy.dot_product(dy.log_softmax(scores), batch))


def domain_losses(
    layer: Affine, hidden: dy.Expression, gold: Gold, scale: float
) -> list[dy.Expression]:
    """Gradient reversal, written out as two terms (section 4, adversarial learning).

    The domain layer learns from the domain loss. The encoder learns from the same loss, negated
    and scaled by λ. Negating one loss for both would make the domain layer unlearn.
    """
    for_layer = cross_entropy(layer(dy.nobackprop(hidden)), gold)
    for_encoder = cross_entropy(layer(hidden, constant=True), gold) * -scale
    return [for_layer, for_encoder]
