"""The `issue-framing` command."""

from experiment_kit.cli.program import Program

main = Program(
    "Issue framing across domains (Hartmann et al. 2019): label each sentence with its frame, "
    "such as economic or legal. `issue-framing COMMAND --help` describes a command.",
    {
        "The paper's experiments, on its data or on yours": [
            "issue_framing.cli.experiments:tables",
            "issue_framing.cli.experiments:run",
            "issue_framing.cli.contrast:contrast",
            "issue_framing.cli.original:prepare_mfc",
        ],
        "Comparing with the original code": [
            "issue_framing.cli.original:compare",
            "issue_framing.cli.original:original",
            "issue_framing.cli.original:diff",
            "issue_framing.cli.scoring:score",
        ],
        "Framing your own texts": [
            "issue_framing.cli.classifier:train",
            "issue_framing.cli.classifier:predict",
            "issue_framing.cli.evaluate:evaluate",
            "issue_framing.cli.classifier:describe",
            "experiment_kit.cli.upgrade:upgrade",
        ],
        "From predictions to a finding": [
            "issue_framing.cli.shares:sample",
            "issue_framing.cli.shares:summarize",
            "issue_framing.cli.agreement:agreement",
        ],
    },
)
