"""The `arct` command."""

from experiment_kit.cli.program import Program

main = Program(
    "Argument reasoning comprehension (Niven and Kao 2018): given a claim and a reason, pick "
    "the warrant that connects them. `arct COMMAND --help` describes a command.",
    {
        "The paper's experiments, on its data or on yours": [
            "arct_dynet.cli.experiments:tables",
            "arct_dynet.cli.experiments:run",
            "arct_dynet.cli.contrast:contrast",
        ],
        "Comparing with the original code": [
            "arct_dynet.cli.original:compare",
            "arct_dynet.cli.original:diff",
            "arct_dynet.cli.scoring:score",
        ],
        "Your own arguments": [
            "arct_dynet.cli.classifier:train",
            "arct_dynet.cli.classifier:predict",
            "arct_dynet.cli.classifier:evaluate",
            "arct_dynet.cli.classifier:describe",
            "arct_dynet.cli.classifier:audit",
            "experiment_kit.cli.upgrade:upgrade",
        ],
    },
)
