"""The schedules of the learning rate, which also say when to stop and which epoch to keep."""

from dataclasses import dataclass, field

DECAY = 0.2
STEADY_DECAY = 0.5
MINIMUM_RATE = 1e-5


@dataclass
class Annealing:
    """The authors' schedule: shrink the rate whenever dev accuracy fails to rise (section 2.2)."""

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
        """Take an epoch's dev accuracy, and say whether to keep its model."""
        self.rate *= self.decay_after(accuracy)
        self.accuracies.append(accuracy)
        if accuracy == max(self.accuracies):  # of equally good epochs, the latest is kept
            self.kept_epoch = self.epoch
        return self.kept_epoch == self.epoch

    def decay_after(self, accuracy: float) -> float:
        """The factor on the rate. The authors compare with the previous epoch, not the best."""
        has_stalled = self.epoch > 0 and accuracy <= self.accuracies[-1]
        return DECAY if has_stalled else 1.0


class SteadyDecay(Annealing):
    """Halve the rate after every epoch, whatever the dev accuracy.

    Section 2.2 compares annealing with a steady decay, but gives no rule for it. From a rate of
    0.003 this one trains for nine epochs, which is about as long as annealing does.
    """

    def decay_after(self, accuracy: float) -> float:
        return STEADY_DECAY


SCHEDULES = {"annealing": Annealing, "steady": SteadyDecay}
