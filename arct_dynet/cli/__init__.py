"""The `arct` command."""

from arct_dynet.cli import classifier, experiments, original
from experiment_kit.cli.program import Program
from experiment_kit.cli.single_run import contrast

main = Program(help="Argument reasoning comprehension (Niven and Kao 2018).")
main.add_commands_of(experiments, original, classifier)
main.add_command(contrast)
