"""What defines a framing experiment. Each `setting` is also an option of `issue-framing run`."""

from dataclasses import dataclass

from experiment_kit.errors import require_one_of
from experiment_kit.runs.settings import (
    ABOVE_ZERO,
    BELOW_ONE,
    CHANCE,
    COUNT,
    NOT_NEGATIVE,
    Range,
    check_settings,
    setting,
)


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's LSTM."""

    model: str = "lstm"
    main_task: str = setting("news", "news or tweets. Its output layer labels the forum.")
    auxiliary_tasks: tuple[str, ...] = setting(
        (), "tweets, quality or labelled files of yours, between commas; or none."
    )
    main_probability: float = setting(0.5, "That a task's update takes the main task.", CHANCE)
    adversarial_probability: float = setting(0.0, "That an update is the adversary's.", CHANCE)
    reversal_scale: float = setting(1.0, "λ, on the reversed gradient.", Range())

    layers: int = setting(2, "Of the LSTM.", COUNT)
    hidden_size: int = setting(100, "Of each layer.", COUNT)
    fold_case: bool = setting(
        True, "Without it a capitalised token gets zeros, as in the original."
    )
    tune_vectors: bool = setting(False, "Train the word vectors too.")

    learning_rate: float = setting(0.1, "Of SGD.", ABOVE_ZERO)
    weight_decay: float = setting(1e-7, "DyNet's, for each update.", BELOW_ONE)
    batch_size: int = setting(128, "Sentences for each update.", COUNT)
    updates_per_epoch: int | None = setting(None, "Default: 2n + 1 for n main batches.", COUNT)
    min_epochs: int = setting(80, "No earlier epoch is kept.", NOT_NEGATIVE)
    max_epochs: int = setting(200, "A cap on epochs.", COUNT)
    patience: int = setting(5, "Epochs without a better dev score that end the run.", NOT_NEGATIVE)

    remove_overlap: bool = setting(False, "Keep dev and test sentences out of all training data.")
    dev_only: bool = False  # for searches, which must not see the test set
    predict_every_task: bool = False  # on its own train and dev sets

    def __post_init__(self) -> None:
        require_one_of("model", self.model, ("lstm", "random", "majority", "forest", "codebook"))
        check_settings(self)
