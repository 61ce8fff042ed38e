"""What defines an ARCT experiment."""

from dataclasses import dataclass

from arct_dynet.models import MODELS
from experiment_kit.errors import require_one_of

TRAINING_SETS = ("full", "half", "unbalanced", "unbalanced by rule", "adversarial")


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's best model, but for its transferred encoder."""

    model: str = "comp"
    size: int = 512  # d, for each direction of the encoder
    hidden_size: int = 512  # h
    transfer: bool = False
    zero_padded: bool = True  # the padding of a batch enters the max-pool, as in the authors' code

    training_set: str = "full"
    learning_rate: float = 0.003
    vector_rate_factor: float = 0.0  # 0 freezes the word vectors
    dropout: float = 0.1
    batch_size: int = 16
    shuffle: bool = False
    max_epochs: int = 200

    adversarial_test: bool = False  # also score the test set with negated claims
    dev_only: bool = False  # for searches, which must not see the test set

    def __post_init__(self) -> None:
        require_one_of("model", self.model, MODELS)
        require_one_of("training set", self.training_set, TRAINING_SETS)
