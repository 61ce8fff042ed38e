"""The regression that is fitted on top of a codebook, and so learns only the codebook's mistakes.

    scores = a · (the scores of the codebook alone) + W x + b

Here x holds a text's tf-idf and its vector, each of length 1. Every parameter has a normal prior,
and the fit finds the posterior mode. The priors of W and b are centred on zero, so without labels
the model chooses as the codebook does, and each label moves it only as far as its evidence goes.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from experiment_kit.user_files.predictions import to_probabilities
from issue_framing.applied.classifier.members import Gold, Regression
from issue_framing.applied.classifier.scoring import (
    cross_entropy,
    target_probabilities,
)
from issue_framing.applied.classifier.texts import Texts

# The prior of a. A codebook's own probabilities for a single label are too flat, so its scores
# start doubled. The labels then raise a for a good codebook, and lower it for a poor one.
SINGLE_LABEL_SCALE, MULTI_LABEL_SCALE, SCALE_SD = 2.0, 1.0, 0.5
# The prior of b. The score of a frame without seeds is a mere guess, so labels move it faster.
BIAS_SD, SEEDLESS_BIAS_SD = 1.0, 2.0
# A frame that has seeds but no example may be rare, or the coder may have passed over it. So its
# absence counts against it only as much as this many missing examples would.
MOST_MISSING_EXAMPLES = 2
MAX_ITERATIONS = 300


def fit_on_top(
    untrained: Regression,
    texts: Texts,
    gold: Gold,
    codebook_scores: np.ndarray,
    has_seeds: Sequence[bool],
    strength: float,
    multi_label: bool,
) -> tuple[float, Regression]:
    """Return a, and the regression W x + b.

    `untrained` supplies the features. `strength` is the prior variance of each entry of W, which
    scikit-learn calls C.
    """
    features = untrained.features(texts, texts.summary_length)
    # A term that is in no labelled text keeps the weight 0, so the solver need not see it.
    columns = np.unique(features.indices)
    present = features[:, columns]
    targets = target_probabilities(gold, len(has_seeds), multi_label)
    discounts = _discounts(targets, has_seeds)
    if not multi_label:
        targets = _favouring_rare_frames(targets)
    text_weights = 1 if multi_label else targets.sum(axis=1, keepdims=True)
    start_scale = MULTI_LABEL_SCALE if multi_label else SINGLE_LABEL_SCALE
    bias_sd, weight_sd = np.where(has_seeds, BIAS_SD, SEEDLESS_BIAS_SD), np.sqrt(strength)

    def parameters(steps: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The solver counts each parameter in standard deviations from its prior's centre."""
        scale, bias, weight = np.split(steps, [1, 1 + len(has_seeds)])
        weight = weight.reshape(len(columns), len(has_seeds))
        return start_scale + SCALE_SD * scale.item(), bias_sd * bias, weight_sd * weight

    def loss_and_gradient(steps: np.ndarray) -> tuple[float, np.ndarray]:
        scale, bias, weight = parameters(steps)
        scores = scale * codebook_scores + present @ weight + bias + discounts
        errors = text_weights * to_probabilities(scores, multi_label) - targets
        gradient = np.hstack(
            [
                SCALE_SD * np.sum(errors * codebook_scores),
                bias_sd * errors.sum(axis=0),
                weight_sd * (present.T @ errors).ravel(),
            ]
        )
        return cross_entropy(scores, targets, multi_label) + steps @ steps / 2, gradient + steps

    start = np.zeros(1 + (1 + len(columns)) * len(has_seeds))
    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-7}
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    scale, bias, learnt = parameters(found.x)
    weight = np.zeros((len(has_seeds), features.shape[1]))
    weight[:, columns] = learnt.T
    weight[:, len(untrained.terms) :] /= texts.summary_length
    return scale, Regression(untrained.arrays | {"weight": weight, "bias": bias})


def _discounts(targets: np.ndarray, has_seeds: Sequence[bool]) -> np.ndarray:
    """What is added to each frame's score during the fit, but not in the finished model.

    It lowers the odds of a frame that has seeds but no example. The fit then has little reason to
    lower them itself, so the codebook can go on finding that frame.
    """
    counts = targets.sum(axis=0)
    factor = MOST_MISSING_EXAMPLES / max(counts.mean(), MOST_MISSING_EXAMPLES)
    return np.where((counts == 0) & has_seeds, np.log(factor), 0)


def _favouring_rare_frames(targets: np.ndarray) -> np.ndarray:
    """Weight an example by one over the root of its frame's count, and keep the total weight.

    Without weights, common frames crowd out rare ones. Fully balanced weights cost accuracy.
    """
    weighted = targets / np.sqrt(1 + targets.sum(axis=0))
    return weighted * len(targets) / weighted.sum()
