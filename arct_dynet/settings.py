"""What defines an ARCT experiment. Each `setting` is also an option of `arct run`."""

from dataclasses import dataclass

from arct_dynet.models import MODELS
from experiment_kit.runs.settings import (
    ABOVE_ZERO,
    BELOW_ONE,
    COUNT,
    NOT_NEGATIVE,
    check_settings,
    setting,
)

TRAINING_SETS = ("full", "half", "unbalanced", "unbalanced by rule", "adversarial")


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's best model, but for its transferred encoder."""

    model: str = setting("comp", "What scores the warrants.", MODELS)
    size: int = setting(512, "d, for each direction of the encoder.", COUNT)
    hidden_size: int = setting(512, "h, of the argument's and the warrants' layers.", COUNT)
    transfer: bool = setting(False, "Start from an encoder that was pre-trained on NLI.")
    zero_padded: bool = setting(True, "Let padding enter the max-pool, as the authors' code does.")

    training_set: str = setting("full", "The items to train on.", TRAINING_SETS)
    learning_rate: float = setting(0.003, "Adam's first rate.", ABOVE_ZERO)
    vector_rate_factor: float = setting(0.0, "The word vectors' share of that rate.", NOT_NEGATIVE)
    dropout: float = setting(0.1, "After the encoder and each ReLU.", BELOW_ONE)
    batch_size: int = setting(16, "Items for each update.", COUNT)
    shuffle: bool = setting(False, "Shuffle the items in each epoch.")
    max_epochs: int = setting(200, "A cap on epochs.", COUNT)

    adversarial_test: bool = setting(False, "Also score the test set with negated claims.")
    dev_only: bool = False  # for searches, which must not see the test set

    def __post_init__(self) -> None:
        check_settings(self)
