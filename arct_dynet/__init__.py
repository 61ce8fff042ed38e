"""Argument reasoning comprehension (Niven and Kao 2018)."""

from typing import TYPE_CHECKING

from experiment_kit import lazy_exports

__all__ = ["Model", "WarrantClassifier", "run"]

if TYPE_CHECKING:
    from arct_dynet.applied.estimator import WarrantClassifier
    from arct_dynet.cli.python import run
    from arct_dynet.models import Model
else:
    __getattr__ = lazy_exports(
        __name__, Model=".models", WarrantClassifier=".applied.estimator", run=".cli.python"
    )
