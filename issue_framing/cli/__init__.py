"""The `issue-framing` command."""

from experiment_kit.cli.program import Program
from experiment_kit.cli.single_run import contrast
from experiment_kit.compatibility import old_names
from issue_framing.cli import (
    agreement,
    classifier,
    evaluate,
    experiments,
    original,
    scoring,
    shares,
)

main = Program(
    help="Issue framing across domains (Hartmann et al. 2019): label each sentence with its frame, "
    "such as economic or legal. `issue-framing COMMAND --help` describes a command.",
    sections={
        "The paper's experiments, on its data or on yours": [
            *("tables", "run", "contrast", "prepare-mfc"),
        ],
        "Comparing with the original code": ["compare", "original", "diff", "score"],
        "Framing your own texts": ["train", "predict", "evaluate", "describe"],
        "From predictions to a finding": ["sample", "summarize", "agreement"],
    },
)
main.add_commands_of(experiments, original, classifier, shares, evaluate, agreement, scoring)
main.add_command(contrast)

__getattr__ = old_names(__name__)
