"""The `issue-framing` command."""

from experiment_kit.cli.program import Program
from experiment_kit.cli.single_run import contrast
from issue_framing.cli import (
    agreement,
    analysis,
    classifier,
    experiments,
    original,
    scoring,
    shares,
)

main = Program(help="Issue framing across domains (Hartmann et al. 2019).")
main.add_commands_of(experiments, original, classifier, shares, analysis, agreement, scoring)
main.add_command(contrast)
