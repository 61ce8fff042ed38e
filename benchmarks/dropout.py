"""Checks of training with dropout, whose masks differ between devices and so cannot be replayed.

`python -m benchmarks.dropout --device cuda` runs them alone, which needs neither spaCy nor SciPy.
"""

from collections.abc import Iterator
from dataclasses import replace

import _dynet as dy
import click
import numpy as np

from arct_dynet import models
from arct_dynet.data.inputs import EncodedItem
from arct_dynet.learner import Optimiser
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings
from experiment_kit.cli import commands
from experiment_kit.cli.printing import report_checks
from experiment_kit.engine import BATCHING_MODES, Engine, graphs
from experiment_kit.errors import InputError, RunError
from experiment_kit.reference_checks import Check, largest_error

RATE = 0.25
UNITS, BATCH = 500, 40
# A share of the 20,000 draws has a standard error of 0.003, and a correlation one of 0.007.
SHARE_TOLERANCE, CORRELATION_TOLERANCE = 0.015, 0.035
STEPS = 60


def check(engines: list[Engine]) -> list[Check]:
    checks = []
    for engine in engines:
        graphs.start(engine, 1)
        for each in (*_masks(engine), *_training(engine)):
            checks.append(replace(each, case=f"dropout: {engine.batching}: {each.case}"))
    return checks


def _masks(engine: Engine) -> Iterator[Check]:
    collection = dy.ParameterCollection()
    ones = graphs.add_parameter(collection, np.ones(UNITS))
    dy.renew_cg(autobatching=int(engine.batching == "auto"))
    batch = dy.concatenate_to_batch([ones.expr(update=True)] * BATCH)
    dropped = [dy.dropout(batch, RATE) for _ in range(2)]
    total = dy.sum_batches(dy.sum_elems(dy.esum(dropped)))
    total.forward()
    total.backward()
    first, second = (each.npvalue() for each in dropped)

    yield Check("the share dropped", largest_error(np.mean(first == 0), RATE), SHARE_TOLERANCE)
    yield Check("the rest is scaled up", largest_error(first, (first != 0) / (1 - RATE)), 1e-6)
    for case, other in (("node", second), ("item of a batch", np.roll(first, 1, axis=1))):
        correlation = np.corrcoef(first.ravel(), other.ravel())[0, 1]
        error = largest_error(correlation, 0)
        yield Check(f"each {case} has a mask of its own", error, CORRELATION_TOLERANCE)
    error = largest_error(ones.grad_as_array(), (first + second).sum(axis=1))
    yield Check("the gradient passes through the same masks", error, 1e-3)


def _training(engine: Engine) -> Iterator[Check]:
    """Train on made-up items in which word 0 marks the right warrant, and test on new ones."""
    random = np.random.default_rng(1)

    def items(count: int) -> list[EncodedItem]:
        made = []
        for label in random.integers(2, size=count).tolist():
            sentences = [random.integers(1, 20, random.integers(2, 6)).tolist() for _ in range(4)]
            sentences[2 + label][0] = 0
            claim, reason, first, second = map(tuple, sentences)
            made.append(EncodedItem(claim, reason, first, second, label))
        return made

    settings = Settings(size=16, hidden_size=32, learning_rate=0.02)
    matrix = random.normal(size=(20, 8)).astype(np.float32)
    model = ArgumentModel(settings, matrix, models.initial_weights(settings, 8, random), engine)
    optimiser = Optimiser(model)
    for _ in range(STEPS):
        optimiser.step(items(16), RATE)
    unseen = items(200)
    guesses = model.probabilities(unseen).argmax(axis=1)
    wrong = float(np.mean(guesses != [item.label for item in unseen]))
    yield Check("the share of errors on a task that can be learnt", wrong, 0.05)


@click.command()
@commands.device_option
def main(device: str) -> None:
    """Check dropout's masks and gradients, and train with it, in both batching modes."""
    try:
        report_checks(check([Engine(mode, device) for mode in BATCHING_MODES]), as_json=False)
    except (InputError, RunError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
