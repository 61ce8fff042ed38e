"""An experiment: its settings, its seeds, and the source of what its runs read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Run
from experiment_kit.runs.sweeps import WorkItem


class Cost(NamedTuple):
    """Rough estimates for one run on one core."""

    seconds: float
    megabytes: float = 400.0
    remark: str = ""  # on what else it takes, to follow the time in a sentence


class ItemRow(NamedTuple):
    """What the table of predictions says about an item, whatever the seed."""

    name: str
    texts: Mapping[str, str]
    gold: Sequence[str]


class Source:
    """Gives runs their inputs. Each paper has one, and so has each of our additions."""

    needs_transformer = False  # and so the extra `pretrained`

    def __init__(self, options: Options) -> None:
        self.options, self.data = options, options.data

    def cost(self, settings: Any) -> Cost:
        raise NotImplementedError

    def downloads(self, settings: Any) -> list[str]:
        raise NotImplementedError

    def preparation(self, settings: Any) -> WorkItem | None:
        """Unfinished work that the runs have to wait for, such as pre-training."""
        return None

    def run(self, settings: Any) -> Run:
        """The run, without its name and seed. Its downloads and preparation must be done."""
        raise NotImplementedError

    def items(self, settings: Any) -> tuple[Sequence[str], Mapping[str, Sequence[ItemRow]]]:
        """The names of the labels, and the items of each split that a run predicts."""
        raise NotImplementedError

    def arguments(self, settings: Any) -> list[str]:
        """The options, beside its settings and data, that `run` needs to repeat the run."""
        return []

    def ignores(self, settings: Any) -> set[str]:
        """Those of `Options.flags` that have no effect on the run."""
        return {"--vectors"} if self.needs_transformer else set()


@dataclass(frozen=True)
class Experiment:
    name: str
    settings: Any
    usual: Any  # The paper's settings, from which a profile or the user may depart.
    seeds: int
    source: Source
    waits_for: Sequence[str] = ()  # The experiments whose results decide its settings.

    def with_settings(self, **changes: Any) -> "Experiment":
        return replace(self, settings=replace(self.settings, **changes))

    def with_epoch_cap(self, cap: int | None) -> "Experiment":
        return self.with_settings(max_epochs=min(cap, self.settings.max_epochs)) if cap else self
