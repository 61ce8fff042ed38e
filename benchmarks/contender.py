"""A process that trains on one batch whenever it is asked, and answers with what that cost.

It runs as a script with any checkout on its path, so it imports modules that release 1.2.0 has too.
"""

import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from arct_dynet.data.inputs import EncodedItem
from benchmarks.timing import peak_megabytes
from benchmarks.workloads import ARCT, Workload
from experiment_kit.engine import Engine
from issue_framing.data.inputs import Labelled
from issue_framing.sampler import Batch


def batch_of(name: str, fields: list[Any], labels: Any) -> Any:
    """Batches arrive as plain lists, since pickle would name a class by one checkout's module."""
    rows = zip(*fields, labels, strict=True)
    if name == "framing":
        return Batch("news", [Labelled(*row) for row in rows])
    return [EncodedItem(*row) for row in rows] if name in ARCT else (fields, labels)


def stepper(workload: Workload, contender: str) -> Callable[[int], object]:
    if contender == "pytorch":
        from benchmarks import peer

        return peer.stepper(workload)
    from benchmarks import ours

    pairs = zip(workload.fields, workload.labels, strict=True)
    batches = [batch_of(workload.name, *pair) for pair in pairs]
    engine = Engine(
        "auto" if "auto" in contender else "packed", "cuda" if "cuda" in contender else "cpu"
    )
    return ours.stepper(replace(workload, batches=batches), engine, whole="whole" in contender)


def wait_for_device() -> None:
    """A GPU's kernels run after their call returns, in order. Reading a value waits for all."""
    import _dynet as dy

    dy.renew_cg(autobatching=0)
    dy.zeros(1).scalar_value()


def seconds_of(step: Callable[[], object], on_gpu: bool) -> float:
    """CPU time, or on a GPU the time that passes until it has finished the step."""
    clock = time.perf_counter if on_gpu else time.process_time
    started = clock()
    step()
    if on_gpu:
        wait_for_device()
    return clock() - started


def main() -> None:
    workload, contender = pickle.loads(Path(sys.argv[1]).read_bytes())
    step = stepper(workload, contender)
    for line in sys.stdin:
        seconds = seconds_of(partial(step, int(line)), "cuda" in contender)
        print(seconds, peak_megabytes(), flush=True)


if __name__ == "__main__":
    main()
