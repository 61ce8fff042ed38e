"""The weighted coins that choose each update's task and batch (section 5)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from embeddings.vectors.vocabulary import Sentence
from issue_framing.data.inputs import Labelled
from issue_framing.settings import Settings

DOMAIN = "domain"  # the name of the adversary's task


class Batch(NamedTuple):
    task: str
    examples: Sequence[Labelled]


class CoinSampler:
    def __init__(
        self,
        settings: Settings,
        tasks: Mapping[str, Sequence[Labelled]],
        domains: tuple[Sequence[Sentence], Sequence[Sentence]],
        random: np.random.Generator,
    ) -> None:
        self.settings, self.tasks, self.domains, self.random = settings, tasks, domains, random

    def epoch(self) -> Iterator[Batch]:
        batches = {task: self._shuffled_batches(examples) for task, examples in self.tasks.items()}
        updates = self.settings.updates_per_epoch or 2 * len(batches[self.settings.main_task]) + 1
        for _ in range(updates):
            if self.random.random() < self.settings.adversarial_probability:
                yield self._domain_batch()
            else:
                task = self._toss_for_task()
                yield Batch(task, batches[task][self.random.integers(len(batches[task]))])

    def _toss_for_task(self) -> str:
        auxiliary = self.settings.auxiliary_tasks
        if not auxiliary or self.random.random() < self.settings.main_probability:
            return self.settings.main_task
        return auxiliary[self.random.integers(len(auxiliary))]

    def _shuffled_batches(self, examples: Sequence[Labelled]) -> list[list[Labelled]]:
        shuffled = [examples[number] for number in self.random.permutation(len(examples))]
        size = self.settings.batch_size
        return [shuffled[start : start + size] for start in range(0, len(shuffled), size)]

    def _domain_batch(self) -> Batch:
        """As many source sentences (class 0) as target sentences (class 1)."""
        sizes = [len(domain) - 1 for domain in self.domains]
        count = max(1, min(*sizes, round(self.settings.batch_size / 2)))
        examples = [
            Labelled(domain[number], (label,))
            for label, domain in enumerate(self.domains)
            for number in self.random.choice(len(domain), count, replace=False)
        ]
        return Batch(DOMAIN, examples)
