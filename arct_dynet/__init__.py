"""Argument reasoning comprehension (Niven and Kao 2018)."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports
from experiment_kit.name_clash import require_our_embeddings

require_our_embeddings()

__all__ = ["WarrantClassifier", "run"]

if TYPE_CHECKING:
    from arct_dynet.classifier.estimator import WarrantClassifier
    from arct_dynet.experiments.single import run
else:
    __getattr__ = lazy_exports(
        __name__, WarrantClassifier=".classifier.estimator", run=".experiments.single"
    )
