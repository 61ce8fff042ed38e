"""Functions of release 1.0.0 as programs then called them. `compatibility.py` points here."""

from collections.abc import Mapping

import numpy as np
from scipy.special import log_softmax

from embeddings.vectors.table import WordVectors
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import Figure, Table
from experiment_kit.spreadsheets import Sheet
from issue_framing.analysis.groups import Grouping
from issue_framing.analysis.predicted import read_predicted
from issue_framing.analysis.shares import Shares, count_frames
from issue_framing.classifier import fitting
from issue_framing.classifier.inputs import ClassifierSettings, TrainingData
from issue_framing.classifier.model import FrameModel
from issue_framing.data.corpora import Corpora
from issue_framing.experiments.report import table_parts


def fit(material: TrainingData, vectors: WordVectors, recipe: ClassifierSettings) -> FrameModel:
    return fitting.fit_classifier(material, vectors, recipe)


def mix(scores: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return log_softmax(sum(weight * scores[name] for name, weight in weights.items()), axis=1)


def count_shares(sheet: Sheet, by_month: bool | None, day_first: bool | None) -> Shares:
    predicted = read_predicted(sheet, sheet.rows_of_any_length())
    grouping = Grouping((sheet.found["group"],), by_month, None, day_first)
    groups = grouping.apply(sheet, predicted.values, len(predicted.labels))
    return count_frames(predicted, groups.rows)


def tables(build: TableBuilder, corpora: Corpora, coins: dict[str, float]) -> list[Table | Figure]:
    return [part.make(build) for part in table_parts(corpora, lambda: coins, lambda: None)]
