"""The weighted coins that choose each update's task and batch (section 4)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from experiment_kit.errors import InputError, require_one_of

DOMAIN = "domain"  # the name of the adversary's task


class Batch(NamedTuple):
    """The examples of one update, and the name of the task that they belong to."""

    task: str
    examples: Sequence[Any]


class WeightedCoinSampler:
    """Chooses the task and the examples of each update, as Hartmann et al. (2019) do.

    A first coin decides whether the update goes to the domain adversary. If it does not, a second
    coin decides between the main task and an auxiliary one, all of which are equally likely. The
    sampler never looks inside an example, so examples may be of any type.

    Args:
        tasks: The training examples of each task, by its name. The name "domain" is reserved.
        main_task: The name of the main task. The default is the first of `tasks`.
        auxiliary_tasks: The names of the auxiliary tasks. The default is all the others.
        main_probability: The weight of the second coin: the probability of training on the main
            task instead of an auxiliary one. It has no effect if there is no auxiliary task.
        domains: Two lists of unlabelled sentences, from the source and from the target domain.
        adversarial_probability: The weight of the first coin: the probability that an update
            goes to the adversary. Above 0 it needs `domains`.
        batch_size: The number of examples in a batch. A task's last batch may be smaller, as is
            a domain batch if a domain has few sentences.
        updates_per_epoch: The number of batches that `epoch` yields. The default is that of the
            authors' code: 2n + 1, where n batches hold the main task's examples.
        seed: A whole number or a NumPy `Generator`. The same seed gives the same batches.

    Raises:
        ValueError: If a task is unknown or empty, a domain that is needed is empty, or a number
            is out of its range.

    Example:
        sampler = WeightedCoinSampler(
            {"frames": labelled}, domains=(source, target), adversarial_probability=0.7
        )
        for task, examples in sampler.epoch():
            ...
    """

    def __init__(
        self,
        tasks: Mapping[str, Sequence[Any]],
        *,
        main_task: str | None = None,
        auxiliary_tasks: Sequence[str] | None = None,
        main_probability: float = 0.5,
        domains: tuple[Sequence[Any], Sequence[Any]] = ((), ()),
        adversarial_probability: float = 0.0,
        batch_size: int = 128,
        updates_per_epoch: int | None = None,
        seed: int | np.random.Generator = 1,
    ) -> None:
        if not tasks:
            raise InputError("the sampler needs at least one task")
        self.tasks, self.domains = tasks, domains
        self.main_task = next(iter(tasks)) if main_task is None else main_task
        if auxiliary_tasks is None:
            auxiliary_tasks = [task for task in tasks if task != self.main_task]
        self.auxiliary_tasks = auxiliary_tasks
        self.main_probability = main_probability
        self.adversarial_probability = adversarial_probability
        self.batch_size, self.updates_per_epoch = batch_size, updates_per_epoch
        self.random = np.random.default_rng(seed)
        self._check()

    def _check(self) -> None:
        if DOMAIN in self.tasks:
            raise InputError(f"a task cannot be called {DOMAIN!r}, which is the adversary's name")
        for task in (self.main_task, *self.auxiliary_tasks):
            require_one_of("task", task, self.tasks)
            if len(self.tasks[task]) == 0:
                raise InputError(f"the task {task!r} has no examples to train on")
        if not (0 <= self.main_probability <= 1 and 0 <= self.adversarial_probability <= 1):
            raise InputError("main_probability and adversarial_probability must be from 0 to 1")
        if self.batch_size < 1:
            raise InputError("batch_size must be at least 1")
        if self.updates_per_epoch is not None and self.updates_per_epoch < 1:
            raise InputError("updates_per_epoch must be at least 1")
        if self.adversarial_probability and min(map(len, self.domains)) == 0:
            raise InputError("the adversary needs sentences of the source and the target domain")

    def epoch(self) -> Iterator[Batch]:
        """Yield a pair `(task, examples)` for each update of one epoch.

        Every task's examples are shuffled and cut into batches, and an update draws one of its
        task's batches with replacement. For the adversary, `task` is "domain" and the examples
        are pairs `(sentence, domain)`: as many from the source (0) as from the target (1).
        """
        batches = {task: self._shuffled_batches(examples) for task, examples in self.tasks.items()}
        updates = self.updates_per_epoch or 2 * len(batches[self.main_task]) + 1
        for _ in range(updates):
            if self.random.random() < self.adversarial_probability:
                yield self._domain_batch()
            else:
                task = self._toss_for_task()
                yield Batch(task, batches[task][self.random.integers(len(batches[task]))])

    def _toss_for_task(self) -> str:
        if not self.auxiliary_tasks or self.random.random() < self.main_probability:
            return self.main_task
        return self.auxiliary_tasks[int(self.random.integers(len(self.auxiliary_tasks)))]

    def _shuffled_batches(self, examples: Sequence[Any]) -> list[list[Any]]:
        shuffled = [examples[number] for number in self.random.permutation(len(examples))]
        size = self.batch_size
        return [shuffled[start : start + size] for start in range(0, len(shuffled), size)]

    def _domain_batch(self) -> Batch:
        # Like the authors' code, this never takes all the sentences of a domain.
        most = [len(sentences) - 1 for sentences in self.domains]
        count = max(1, min(*most, round(self.batch_size / 2)))
        examples = [
            (sentences[number], domain)
            for domain, sentences in enumerate(self.domains)
            for number in self.random.choice(len(sentences), count, replace=False)
        ]
        return Batch(DOMAIN, examples)
