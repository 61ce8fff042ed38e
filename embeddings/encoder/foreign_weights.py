"""Reading PyTorch state dicts and pickled NumPy dicts, without PyTorch or the file's own code."""

import math
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from experiment_kit.storage.files import expecting, reading
from experiment_kit.storage.pickles import Builders, load_data

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C  # the first pickle in PyTorch's older format
STORAGE_TYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2"}


class _NumpyType:
    """Stands in for `numpy.dtype`, whose own state could make a file's bytes into pointers."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _NumpyArray:
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, is_fortran, content = state
        content = content.encode("latin1") if isinstance(content, str) else content
        self.values = _from_buffer(content, kind, shape, "F" if is_fortran else "C")


def _from_buffer(content: bytes, kind: _NumpyType, shape: Any, order: Any) -> np.ndarray:
    return np.frombuffer(content, kind.dtype).reshape(shape, order=order)


def _tensor(storage: np.ndarray, offset: int, shape: Any, strides: Any, *_: object) -> np.ndarray:
    """Return a view of the storage. NumPy refuses one that reaches outside it."""
    rest = storage[offset:]
    if math.prod(shape) > len(rest):  # which NumPy does not check if nothing is left
        raise ValueError("a tensor is larger than its storage")
    strides = [storage.itemsize * int(stride) for stride in strides]
    return np.ndarray(shape, storage.dtype, rest, strides=strides)


BUILDERS: Builders = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    **{f"torch.{on}{x}": code for x, code in STORAGE_TYPES.items() for on in ("", "cuda.")},
    "_codecs.encode": lambda text, _: text.encode("latin1"),
    "numpy.ndarray": "ndarray",
    "numpy.dtype": _NumpyType,
    "numpy.core.multiarray._reconstruct": lambda *_: _NumpyArray(),
    "numpy._core.multiarray._reconstruct": lambda *_: _NumpyArray(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "numpy._core.numeric._frombuffer": _from_buffer,
}


def _read(path: Path) -> Any:
    """Read one plain pickle, or either of PyTorch's formats.

    There the tensors come first, as views of empty storages, and the storages' bytes follow.
    """
    storages: dict[str, np.ndarray] = {}

    def storage(reference: tuple[Any, ...]) -> np.ndarray:
        _, code, key, _device, size, *view = reference
        if code not in STORAGE_TYPES.values() or size > path.stat().st_size:
            raise ValueError("not a storage of floats that the file could hold")
        whole = storages.setdefault(key, np.zeros(size, code))
        # Before PyTorch 0.4, a storage could be part of another.
        return whole[view[0][1] :] if any(view) else whole

    def unpickle(stream: IO[bytes]) -> Any:
        return load_data(stream, path, BUILDERS, storage)

    def fill(key: str, stream: Any) -> None:
        if stream.readinto(storages[key].view(np.uint8)) != storages[key].nbytes:
            raise ValueError("the file is cut off")

    with path.open("rb") as stream:
        if stream.peek(2).startswith(b"PK"):
            archive = zipfile.ZipFile(stream)
            folder = archive.namelist()[0].partition("/")[0]
            state = unpickle(archive.open(f"{folder}/data.pkl"))
            for key in storages:
                fill(key, archive.open(f"{folder}/data/{key}"))
        elif isinstance(state := unpickle(stream), int) and state == LEGACY_MAGIC:
            _protocol, _system, state, keys = (unpickle(stream) for _ in range(4))
            for key in keys:
                stream.read(8)  # its size again
                fill(key, stream)
    return state


def _finite_array(entry: Any) -> np.ndarray:
    values = entry.values if isinstance(entry, _NumpyArray) else entry
    if not isinstance(values, np.ndarray) or not np.isfinite(values).all():
        raise ValueError("it holds something other than an array of finite numbers")
    return np.array(values, np.float32, order="C")


def read_foreign_weights(path: Path) -> Weights:
    with reading(path), expecting(f"{path}: not a readable file of weights"):
        return {str(name): _finite_array(entry) for name, entry in _read(path).items()}


def read_pickled_matrix(path: Path) -> np.ndarray:
    with reading(path), expecting(f"{path}: not a readable matrix"):
        if (matrix := _finite_array(_read(path))).ndim != 2:
            raise ValueError("its array is not a matrix")
    return matrix
