"""The loss of a labelled batch, and gradient reversal for the domain adversary (section 4)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import _dynet as dy
import numpy as np

Gold = Sequence[int | Sequence[int]]  # for each sentence, one class or several


def cross_entropy(scores: dy.Expression, gold: Gold) -> dy.Expression:
    """The mean over sentences of the mean of −log p over each sentence's gold classes."""
    (classes, *_), _ = scores.dim()
    targets = np.zeros((len(gold), classes))
    for row, given in zip(targets, gold, strict=True):
        labels = np.ravel(given)
        for label in labels:
            row[label] += 1 / len(labels)
    batch = dy.reshape(dy.inputVector(targets.ravel().tolist()), (classes,), batch_size=len(gold))
    return -dy.mean_batches(dy.dot_product(dy.log_softmax(scores), batch))


class DomainLoss(NamedTuple):
    """What `gradient_reversal` returns. Its expressions belong to the current graph."""

    loss: dy.Expression  # the domain classifier's cross-entropy, which is the one to report
    reversed_loss: dy.Expression  # the same times −λ; only the encoder learns from it
    scores: dy.Expression  # for each sentence, one score for each domain
    domains: Gold

    def objective(self) -> dy.Expression:
        """The sum of both losses, on which to call `backward`.

        Only its gradient means anything. Its value is 0 when λ is 1.
        """
        return dy.esum([self.loss, self.reversed_loss])

    def accuracy(self) -> float:
        """The share of the batch's sentences whose domain the classifier got right."""
        guesses = self.scores.npvalue().reshape(-1, len(self.domains)).argmax(axis=0)
        return float(np.mean(guesses == np.ravel(self.domains)))


def _affine(features: dy.Expression, weight: dy.Expression, bias: dy.Expression) -> dy.Expression:
    return dy.affine_transform([bias, weight, features])


def gradient_reversal(
    features: dy.Expression,
    domains: Gold,
    parameters: Sequence[dy.Parameters],
    *,
    scale: float = 1.0,
    classifier: Callable[..., dy.Expression] = _affine,
) -> DomainLoss:
    """Train a classifier to tell domains apart, and the encoder of its features to prevent that.

    The domain loss is built twice. In the first copy the features are constant, so only the
    classifier learns from it. In the second the classifier is constant, and the loss is negated
    and scaled, so the encoder learns to raise it. The gradients equal those of a gradient
    reversal layer. Simply negating one loss would make the classifier unlearn as well.

    Args:
        features: A batched expression with one vector for each sentence, from any encoder.
        domains: Each sentence's domain, counted from 0. There may be more than two domains.
        parameters: All parameters of the domain classifier. For the default classifier these
            are a matrix of shape (domains, features) and a bias of shape (domains,).
        scale: λ, by which the reversed gradient is multiplied. With 0 the classifier still
            learns, and the encoder gets no gradient from it.
        classifier: A function that takes the features and then one expression for each of
            `parameters`, and returns the domains' scores before the softmax. It must use no
            other parameters. The default is the paper's single layer, Wx + b.

    Returns:
        A `DomainLoss`. Call `objective().backward()` and then your trainer's `update()`.
        `loss.value()` and `accuracy()` say how well the classifier did on this batch.

    Raises:
        ValueError: If the number of domains given is not the size of the batch.

    Example:
        adversary = gradient_reversal(encoder(sentences), [0, 0, 1, 1], [weight, bias])
        adversary.objective().backward()
        trainer.update()
    """
    _, batch_size = features.dim()
    if len(domains) != batch_size:
        raise ValueError(f"the batch has {batch_size} sentence(s), but {len(domains)} domain(s)")
    constant_features = dy.nobackprop(features)
    trained = [parameter.expr(update=True) for parameter in parameters]
    scores = classifier(constant_features, *trained)
    loss = cross_entropy(scores, domains)
    constant = [dy.nobackprop(parameter) for parameter in trained]
    reversed_loss = cross_entropy(classifier(features, *constant), domains) * -float(scale)
    return DomainLoss(loss, reversed_loss, scores, domains)
