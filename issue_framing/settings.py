"""What defines a framing experiment. Each `setting` is also an option of `issue-framing run`."""

from dataclasses import dataclass

from experiment_kit.errors import require_one_of
from experiment_kit.runs.settings import (
    ABOVE_ZERO,
    BELOW_ONE,
    CHANCE,
    COUNT,
    FINITE,
    WHOLE,
    check_settings,
    setting,
)

# Chosen on the dev sets of the forum and of the gun-violence headlines. A higher rate suits the
# plain LSTM, but lets the adversary make its vectors constant. With less patience, an adversarial
# run ends before it has begun to learn the frames.
ADAM = {"learning_rate": 0.001, "batch_size": 16, "min_epochs": 0, "patience": 20}


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's LSTM."""

    model: str = "lstm"
    main_task: str = setting(
        "news",
        "The paper's corpus to learn the frames from, news or tweets. Default: news if you have "
        "that licensed corpus, or else tweets.",
    )
    auxiliary_tasks: tuple[str, ...] = setting(
        (),
        "Further tasks that share the LSTM, separated by commas: tweets, quality (of forum "
        "arguments) or labelled files of your own. Write none for no such task. Default: for "
        "multitask the paper's, and otherwise none.",
    )
    main_probability: float = setting(
        0.5, "Probability of training on the main task instead of an auxiliary one.", CHANCE
    )
    adversarial_probability: float = setting(
        0.0,
        "Probability that an update trains the domain adversary instead of a task. "
        "Default: 0.7 for adversarial, and otherwise 0.",
        CHANCE,
    )
    reversal_scale: float = setting(
        1.0, "Factor λ on the reversed gradient that the LSTM gets from the adversary.", FINITE
    )

    layers: int = setting(2, "Number of LSTM layers.", COUNT)
    hidden_size: int = setting(100, "Number of units in each LSTM layer.", COUNT)
    fold_case: bool = setting(
        True,
        "Look a word up in lower case if it has no vector as written. Without this, a word with "
        "a capital letter gets a vector of zeros, as in the authors' code.",
    )
    tune_vectors: bool = setting(False, "Train the word vectors too, instead of freezing them.")

    optimizer: str = setting(
        "sgd",
        "The paper's stochastic gradient descent, or Adam. Adam brings its own defaults: "
        + ", ".join(f"--{name.replace('_', '-')} {value}" for name, value in ADAM.items())
        + ".",
        ("sgd", "adam"),
        implies={"adam": ADAM},
    )
    learning_rate: float = setting(0.1, "The optimiser's learning rate.", ABOVE_ZERO)
    weight_decay: float = setting(
        1e-7, "Share by which every weight shrinks after each update.", BELOW_ONE
    )
    batch_size: int = setting(128, "Number of sentences in each update.", COUNT)
    updates_per_epoch: int | None = setting(
        None,
        "Number of updates in an epoch. Default: 2n + 1, where the main task has n batches.",
        COUNT,
    )
    update_probability: float = setting(
        1.0,
        "Probability that an update is made instead of skipped. Default: 0.5 for "
        "lstm-fewer-updates, and otherwise 1.",
        CHANCE,
    )
    min_epochs: int = setting(
        80,
        "Early stopping neither ends training nor keeps a model before this epoch.",
        WHOLE,
    )
    max_epochs: int = setting(200, "Train for at most this many epochs.", COUNT)
    patience: int = setting(
        5, "Stop after this many epochs without a better micro-F on the dev set.", WHOLE
    )

    remove_overlap: bool = setting(
        False, "Remove the target's dev and test sentences from all training data."
    )
    dev_only: bool = False  # for searches, which must not see the test set
    predict_every_task: bool = False  # also score each task on its own train and dev sets
    # Where the majority baseline counts labels: in the target's test set, as the paper does, or in
    # the main task's training set, as it must for a user's data.
    majority_of: str = "test"
    whole_words: bool = False  # the forest's terms are our tokens, as a user's texts need

    def __post_init__(self) -> None:
        require_one_of("model", self.model, ("lstm", "random", "majority", "forest", "codebook"))
        require_one_of("set for the majority", self.majority_of, ("test", "train"))
        check_settings(self)
