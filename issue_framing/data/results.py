"""The scores that go into a run's record."""

from collections.abc import Mapping
from typing import Any

from issue_framing.data.inputs import Task
from issue_framing.metric import score_classes
from issue_framing.settings import Settings


def target_splits(settings: Settings) -> tuple[str, ...]:
    return ("dev",) if settings.dev_only else ("dev", "test")


def scored(task: Task, predictions: Mapping[str, list[int]]) -> dict[str, Any]:
    """The scores of each predicted split, and the predictions themselves."""
    scores = {
        split: score_classes([each.classes for each in getattr(task, split)], classes, task.labels)
        for split, classes in predictions.items()
    }
    return {**scores, "labels": task.labels, "predictions": predictions}
