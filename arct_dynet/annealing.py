"""The authors' schedule: shrink the rate whenever dev accuracy fails to rise."""

from dataclasses import dataclass, field

DECAY = 0.2
MINIMUM_RATE = 1e-5


@dataclass
class Annealing:
    rate: float
    max_epochs: int = 200
    accuracies: list[float] = field(default_factory=list)
    kept_epoch: int = 0

    @property
    def epoch(self) -> int:
        return len(self.accuracies)

    @property
    def finished(self) -> bool:
        return self.epoch >= self.max_epochs or (self.epoch > 0 and self.rate < MINIMUM_RATE)

    def observe(self, accuracy: float) -> bool:
        """Take an epoch's dev accuracy, and say whether to keep its model (section "Training")."""
        if self.accuracies and accuracy <= self.accuracies[-1]:  # the previous, not the best
            self.rate *= DECAY
        self.accuracies.append(accuracy)
        if accuracy == max(self.accuracies):  # the latest of equals
            self.kept_epoch = self.epoch
        return self.kept_epoch == self.epoch
