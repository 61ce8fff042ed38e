"""The `arct` command."""

from arct_dynet.cli import classifier, experiments, original
from experiment_kit.cli.program import Program
from experiment_kit.cli.single_run import contrast
from experiment_kit.compatibility import old_names

main = Program(
    help="Argument reasoning comprehension (Niven and Kao 2018): given a claim and a reason, pick "
    "the warrant that connects them. `arct COMMAND --help` describes a command.",
    sections={
        "The paper's experiments, on its data or on yours": ["tables", "run", "contrast"],
        "Comparing with the original code": ["compare", "diff", "score"],
        "Your own arguments": ["train", "predict", "evaluate", "describe", "audit"],
    },
)
main.add_commands_of(experiments, original, classifier)
main.add_command(contrast)

__getattr__ = old_names(__name__)
