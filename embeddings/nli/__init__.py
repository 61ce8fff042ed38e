"""Pre-training the encoder on natural language inference."""

from experiment_kit.compatibility import old_names

__getattr__ = old_names(__name__)
