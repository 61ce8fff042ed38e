"""Argument reasoning comprehension (Niven and Kao 2018)."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports

__all__ = ["WarrantClassifier", "run"]

if TYPE_CHECKING:
    from arct_dynet.applied.estimator import WarrantClassifier
    from arct_dynet.experiments.single import run
else:
    __getattr__ = lazy_exports(
        __name__, WarrantClassifier=".applied.estimator", run=".experiments.single"
    )
