"""What defines a framing experiment."""

from dataclasses import dataclass

from experiment_kit.errors import require_one_of


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the paper's LSTM."""

    model: str = "lstm"
    main_task: str = "news"  # its output layer labels the forum
    auxiliary_tasks: tuple[str, ...] = ()
    main_probability: float = 0.5  # of the main task, given that the update is not adversarial
    adversarial_probability: float = 0.0
    reversal_scale: float = 1.0  # λ

    layers: int = 2
    hidden_size: int = 100
    fold_case: bool = True  # False: a token with a capital gets zeros, as in the authors' code
    tune_vectors: bool = False

    learning_rate: float = 0.1
    weight_decay: float = 1e-7
    batch_size: int = 128
    updates_per_epoch: int | None = None  # None: 2n + 1 for n batches of the main task
    min_epochs: int = 80
    max_epochs: int = 200
    patience: int = 5

    remove_overlap: bool = False  # keep dev and test sentences out of all training data
    dev_only: bool = False  # for searches, which must not see the test set
    predict_every_task: bool = False  # on its own train and dev sets

    def __post_init__(self) -> None:
        require_one_of("model", self.model, ("lstm", "random", "majority", "forest", "codebook"))
