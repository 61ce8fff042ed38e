"""What defines an ARCT experiment. Each `setting` is also an option of `arct run`."""

from dataclasses import dataclass

from arct_dynet.annealing import SCHEDULES
from arct_dynet.models import MODELS
from experiment_kit.errors import require_one_of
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
    """The defaults are those of the paper's best model, except that the encoder starts random."""

    model: str = setting(
        "comp",
        "The model that scores the two warrants. The paper's are comp, corr and comp-rw. The "
        "baseline is linear, and interaction is ours. Name a class of your own as "
        "package.module:Class.",
    )
    size: int = setting(512, "Number of units d in each direction of the BiLSTM encoder.", COUNT)
    hidden_size: int = setting(
        512, "Number of units h in the layers that read the argument and the warrants.", COUNT
    )
    transfer: bool = setting(
        False, "Start from an encoder that was pre-trained on natural language inference."
    )
    zero_padded: bool = setting(
        True, "Let the zeros that pad a batch enter the max-pooling, as the authors' code does."
    )

    training_set: str = setting(
        "full",
        "Which training set to learn from: the full one, a random half, one whose negated warrants "
        "are unbalanced (by the authors, or by our rule), or the adversarial one.",
        TRAINING_SETS,
    )
    learning_rate: float = setting(0.003, "Adam's learning rate in the first epoch.", ABOVE_ZERO)
    vector_rate_factor: float = setting(
        0.0,
        "Train the word vectors at this multiple of the learning rate. A factor of 0 freezes them.",
        NOT_NEGATIVE,
    )
    dropout: float = setting(
        0.1, "Probability of dropout after the encoder and after each ReLU.", BELOW_ONE
    )
    batch_size: int = setting(16, "Number of items in each update.", COUNT)
    shuffle: bool = setting(
        False, "Shuffle the training items in each epoch, instead of taking them in file order."
    )
    max_epochs: int = setting(200, "Train for at most this many epochs.", COUNT)

    adversarial_test: bool = setting(
        False, "Also score the adversarial test set, in which claims are negated too."
    )
    dev_only: bool = False  # for searches, which must not see the test set

    # The alternatives that section 2.2 of the paper rejects.
    encoder_rate_factor: float = setting(
        1.0,
        "Train the encoder at this multiple of the learning rate. A factor of 0 freezes it.",
        NOT_NEGATIVE,
    )
    l2: float = setting(
        0.0,
        "Strength of L2 regularisation. This multiple of every trained weight is added to its "
        "gradient, as by the weight_decay of PyTorch's Adam.",
        NOT_NEGATIVE,
    )
    schedule: str = setting(
        "annealing",
        "How the learning rate falls. With annealing it is divided by 5 whenever dev accuracy "
        "fails to rise, and with steady it is halved after every epoch.",
        SCHEDULES,
    )
    pretraining_seed: int = setting(
        1,
        "Seed with which the transferred encoder is pre-trained. With any other than 1 we always "
        "pre-train our own, even if a published one can be had.",
        COUNT,
    )

    def __post_init__(self) -> None:
        require_one_of("model", self.model, MODELS)
        check_settings(self)
