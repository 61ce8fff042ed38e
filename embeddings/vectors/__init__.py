"""Word vectors: finding, parsing and looking them up."""

from experiment_kit.compatibility import old_names

__getattr__ = old_names(__name__)
