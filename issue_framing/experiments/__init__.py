"""The named experiments, their profiles, and the paper's tables."""

from experiment_kit.compatibility import old_names

__getattr__ = old_names(__name__)
