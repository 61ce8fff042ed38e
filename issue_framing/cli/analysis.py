from issue_framing.cli.evaluate import evaluate, map_option  # noqa: F401  # TEMPORARY FORWARD
