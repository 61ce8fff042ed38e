"""`arct run` for the experiments on a pre-trained transformer."""

from typing import Any

from arct_dynet.experiments import pretrained
from experiment_kit.cli.printing import report_runs
from experiment_kit.runs.options import Options

NAMES = tuple(pretrained.EXPERIMENTS)
COLUMNS = {
    "dev": ("dev_accuracy",),
    "test, held out": ("test_accuracy",),
    "adversarial test": ("adversarial_test_accuracy",),
    "test, argument replaced": ("probe", "accuracy"),
}
KEYS = (
    *("train_accuracy", "dev_accuracy", "test_accuracy", "test_margin"),
    *("adversarial_test_accuracy", "adversarial_test_margin", "probe"),
    "published_protocol_test_accuracy",  # always null: these are only ever scored held out
)


def run(name: str, options: Options, as_json: bool, **changes: Any) -> None:
    planned = pretrained.experiment(name, options, options.seeds or 1, **changes)
    results = pretrained.run_alone(planned, options).results
    report_runs(results, name, KEYS, COLUMNS, as_json, pretrained.caveats(planned.settings))
