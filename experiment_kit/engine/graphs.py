"""Starting DyNet, running one graph per batch, and the pieces that all models share.

`import dynet` would print a banner, take 512 MB and parse `sys.argv`. Its extension module
`_dynet` is the same API without that start-up, so it is what the models import.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

import _dynet as dy
import numpy as np

from experiment_kit.engine import Engine
from experiment_kit.engine.processes import GPU_IS_FULL, is_full_gpu
from experiment_kit.errors import InputError, RunError

Build = Callable[[], dy.Expression]
BuildSeveral = Callable[[], Sequence[dy.Expression]]

# The pools grow on demand, so a small start costs nothing but saves time and memory.
INITIAL_MEGABYTES = 128
POOL_ATTEMPTS = 6

_started_on: str | None = None


def start(engine: Engine, seed: int) -> None:
    """Start DyNet, once per process, and seed its dropout masks."""
    global _started_on
    if _started_on is None:
        _initialise(engine.device)
        if engine.device == "cuda":
            check_arithmetic()
        _started_on = engine.device
    if _started_on != engine.device:
        raise RunError(f"DyNet already runs on {_started_on} in this process")
    dy.reset_random_seed(seed % (2**31 - 1) or 2**31 - 1)  # 0 would mean a random seed


def _initialise(device: str) -> None:
    options = dy.DynetParams()
    options.set_mem(INITIAL_MEGABYTES)
    if device == "cpu":
        options.set_cpu_mode()  # or a CUDA build would ask for a GPU
    else:
        options.set_requested_gpus(1)
    with _standard_error_kept() as said:
        try:
            options.init()
        except RuntimeError as error:
            # The exception names the call that failed; CUDA's reason is the last line written.
            said.seek(0)
            reason = said.read().decode(errors="replace").strip().rpartition("\n")[2] or error
            if is_full_gpu(str(error)) or "out of memory" in str(reason):
                raise RunError(GPU_IS_FULL) from error
            raise InputError(f"--device {device}: no usable GPU or driver ({reason})") from error
    # A build without CUDA ignores the request and would silently compute on the CPU.
    if device == "cuda" and not any(b"GPU" in name for name in dy.available_devices()):
        raise InputError(
            "--device cuda: this DyNet was built without CUDA; run scripts/build_dynet_cuda.sh"
        )


def check_arithmetic() -> None:
    """Nothing checks that a kernel was launched, so a build for another GPU returns garbage."""
    dy.renew_cg(autobatching=0)
    matrix, vector = dy.inputTensor(np.array([[1.0, 2], [3, -4]])), dy.inputVector([0.25, -0.125])
    found = dy.tanh(dy.affine_transform([dy.ones(2), matrix, vector])).npvalue()
    expected = np.tanh([1.0, 2.25])
    if not np.allclose(found, expected, atol=1e-3):
        raise InputError(
            f"--device cuda: the GPU computes {found} for {expected}; "
            "build DyNet for its architecture with scripts/build_dynet_cuda.sh --arch"
        )


@contextmanager
def _standard_error_kept() -> Iterator[IO[bytes]]:
    """Send what C++ writes to standard error to a file instead."""
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield file
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def uses_gpu() -> bool:
    return _started_on == "cuda"


def forward(engine: Engine, build: Build) -> np.ndarray:
    """Compute a batch of vectors in a new graph, one row for each."""
    [values] = _compute(engine, lambda: [build()], differentiate=False)
    return values


def backward(engine: Engine, build: Build) -> float:
    """Compute a loss in a new graph, and add its gradients to those of the parameters."""
    [loss] = backward_watching(engine, lambda: [build()])
    return loss.item()


def backward_watching(engine: Engine, build: BuildSeveral) -> list[np.ndarray]:
    """Like `backward` for the first of several expressions, and return the rows of them all."""
    return _compute(engine, build, differentiate=True)


def _compute(engine: Engine, build: BuildSeveral, differentiate: bool) -> list[np.ndarray]:
    for _ in range(POOL_ATTEMPTS):
        dy.renew_cg(autobatching=int(engine.batching == "auto"))
        expressions = build()
        try:
            expressions[0].forward()
            if differentiate:
                expressions[0].backward()
            return list(map(_rows, expressions))
        except ValueError as error:
            # Autobatching gives up when a pool grows mid-graph. The next graph finds it grown.
            if "memory pool" not in str(error):
                raise
    raise MemoryError("DyNet's memory pool kept growing")


def _rows(expression: dy.Expression) -> np.ndarray:
    (size, *_), count = expression.dim()
    values = expression.npvalue().reshape(size, count).T
    if not np.isfinite(values).all():
        raise RunError("diverged: the model's output is not a number")
    return values


def add_parameter(collection: dy.ParameterCollection, values: np.ndarray) -> dy.Parameters:
    parameter = collection.add_parameters(values.shape, init=0)
    parameter.set_value(values)
    return parameter


def values_of(parameter: dy.Parameters) -> np.ndarray:
    """Read through a graph, because `as_array` ignores weight decay that is still pending."""
    dy.renew_cg(autobatching=0)
    return parameter.expr().npvalue().reshape(parameter.shape()).astype(np.float32)


def batch_of_scalars(values: Sequence[float]) -> dy.Expression:
    # `inputTensor(..., batched=True)` rejects a batch of one.
    return dy.reshape(dy.inputVector(list(values)), (1,), batch_size=len(values))


def logistic_loss(margins: dy.Expression) -> dy.Expression:
    """The sum of −log σ(m) over a batch of vectors. On Eigen 3.4, `dy.log_sigmoid` is wrong."""
    (size, *_), batch_size = margins.dim()
    count = size * batch_size
    each = dy.reshape(margins, (1,), batch_size=count)
    against_zero = dy.concatenate([each, dy.zeros(1, batch_size=count)])
    return dy.sum_batches(dy.pickneglogsoftmax_batch(against_zero, [0] * count))


def column_selector(columns: Sequence[int], width: int) -> Callable[[dy.Expression], dy.Expression]:
    """A function that picks `columns` from any matrix that is `width` columns wide."""
    if len(columns) == width and columns == list(range(width)):
        return lambda matrix: matrix
    if width == 1:
        return lambda matrix: dy.concatenate_cols([matrix] * len(columns))
    if not uses_gpu():
        return lambda matrix: dy.select_cols(matrix, columns)
    # On a GPU `select_cols` launches a kernel per column; a product with ones launches one.
    ones = dy.sparse_inputTensor(
        (list(columns), list(range(len(columns)))), np.ones(len(columns)), (width, len(columns))
    )
    return lambda matrix: dy.affine_transform([dy.zeros(matrix.dim()[0][0]), matrix, ones])


class Affine:
    """x ↦ Wx + b, from and to the entries `<name>.weight` and `<name>.bias`."""

    def __init__(
        self, collection: dy.ParameterCollection, weights: Mapping[str, np.ndarray], name: str
    ) -> None:
        self.name = name
        self.weight = add_parameter(collection, weights[f"{name}.weight"])
        self.bias = add_parameter(collection, weights[f"{name}.bias"])

    def __call__(self, inputs: dy.Expression, *, constant: bool = False) -> dy.Expression:
        """With `constant`, gradients reach the inputs but not this layer."""
        weight, bias = self.weight.expr(update=True), self.bias.expr(update=True)
        if constant:
            weight, bias = dy.nobackprop(weight), dy.nobackprop(bias)
        return dy.affine_transform([bias, weight, inputs])

    def weights(self) -> dict[str, np.ndarray]:
        return {
            f"{self.name}.weight": values_of(self.weight),
            f"{self.name}.bias": values_of(self.bias),
        }


def adam(collection: dy.ParameterCollection, rate: float, clip: float = 0.0) -> dy.AdamTrainer:
    """Adam as PyTorch has it: dense updates, and no clipping unless asked for."""
    trainer = dy.AdamTrainer(collection, alpha=rate, beta_1=0.9, beta_2=0.999, eps=1e-8)
    trainer.set_clip_threshold(clip)
    trainer.set_sparse_updates(False)
    return trainer
