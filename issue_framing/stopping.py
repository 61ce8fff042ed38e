"""The authors' early stopping on dev micro-F (appendix B)."""

from dataclasses import dataclass


@dataclass
class EarlyStopping:
    """Keeps the best epoch from the minimum on, and stops when the score no longer improves."""

    min_epochs: int
    max_epochs: int
    patience: int
    epoch: int = 0
    kept_epoch: int | None = None  # stays None if training ends before the minimum
    best: float = 0.0
    stale: int = 0  # epochs since the best one
    finished: bool = False

    def observe(self, score: float) -> bool:
        """Take an epoch's score, and say whether to keep its model."""
        self.epoch += 1
        if self.epoch == self.min_epochs:
            self.kept_epoch, self.best, self.stale = self.epoch, score, 0
        if score > self.best:
            self.best, self.stale = score, 0
            if self.epoch > self.min_epochs:
                self.kept_epoch = self.epoch
        else:
            # The epoch of the minimum lands here too, so it counts as the first stale one.
            self.stale += 1
            self.finished = self.stale >= self.patience and self.epoch > self.min_epochs + 1
        self.finished = self.finished or self.epoch >= self.max_epochs
        return self.kept_epoch == self.epoch
