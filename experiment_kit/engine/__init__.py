"""How and where graphs are computed. Only `graphs` and the models import DyNet itself."""

from dataclasses import dataclass

from experiment_kit.engine.processes import GPU_IS_FULL, call_in_process
from experiment_kit.errors import InputError, RunError

BATCHING_MODES = ("packed", "auto")
DEVICES = ("cpu", "cuda")


@dataclass(frozen=True)
class Engine:
    """`packed` builds one graph over all sentences; `auto` leaves batching to DyNet."""

    batching: str = "packed"
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.batching not in BATCHING_MODES or self.device not in DEVICES:
            raise InputError(f"{self}: choose from {BATCHING_MODES} and {DEVICES}")

    def check(self) -> None:
        """Try a GPU in a process of its own, where an abort in C++ can do no harm."""
        if self.device == "cuda":
            try:
                call_in_process(_start, self)
            except RunError as error:
                if str(error) == GPU_IS_FULL:  # which may be over, or not so, for any one run
                    return
                raise InputError(f"--device cuda: DyNet cannot use the GPU: {error}") from error


def _start(engine: Engine) -> None:
    from experiment_kit.engine import graphs

    graphs.start(engine, 1)
