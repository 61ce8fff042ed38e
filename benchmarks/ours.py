"""One training step of each workload, through the production code."""

from collections.abc import Callable
from functools import partial

import numpy as np

from arct_dynet import models
from arct_dynet.data.inputs import Inputs
from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.learner import Learner, Optimiser
from arct_dynet.network import ArgumentModel
from arct_dynet.settings import Settings as ArctSettings
from benchmarks.workloads import ARCT, Workload
from embeddings.nli import model as nli_model
from embeddings.nli import pretraining
from experiment_kit.engine import Engine, graphs
from issue_framing.model import FramingModel, initial_weights
from issue_framing.settings import Settings


def stepper(workload: Workload, engine: Engine, whole: bool) -> Callable[[int], object]:
    graphs.start(engine, 1)
    random, matrix, batches = np.random.default_rng(1), workload.matrix, workload.batches
    if workload.name == "framing":
        weights = initial_weights(Settings(), matrix.shape[1], {"news": 5}, random)
        framing = FramingModel(Settings(), matrix, *weights, engine)
        return lambda number: framing.train_on(batches[number])
    if workload.name in ARCT:
        settings = EXPERIMENTS[ARCT[workload.name]]
        start = models.initial_weights(settings, matrix.shape[1], random)
        optimiser = Optimiser(ArgumentModel(settings, matrix, start, engine))
        optimiser.model.skips_argument &= not whole
        return lambda number: optimiser.step(batches[number], settings.dropout)
    start = pretraining.initial_weights(
        pretraining.PretrainingRecipe(workload.size), matrix.shape[1]
    )
    model = nli_model.PairClassifier(start, matrix, engine, tanh=False)
    trainer = graphs.adam(model.collection, 0.001, nli_model.CLIP_NORM)

    def step(number: int) -> None:
        graphs.backward(engine, partial(model.loss, *batches[number]))
        trainer.update()

    return step


def start_only(settings: ArctSettings, inputs: Inputs) -> None:
    """All that a run does before its first batch."""
    Learner(settings, inputs, 1, Engine())
