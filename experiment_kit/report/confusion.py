from experiment_kit.report.plots import plot_confusion  # noqa: F401  # TEMPORARY FORWARD
