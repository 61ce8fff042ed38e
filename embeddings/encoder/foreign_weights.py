"""Reading PyTorch state dicts and pickled NumPy dicts, without PyTorch or the file's own code."""

import math
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from embeddings.encoder.initialisers import Weights
from experiment_kit.errors import InputError
from experiment_kit.storage.files import reading
from experiment_kit.storage.pickles import Builders, load_data

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C  # the first pickle in PyTorch's older format
STORAGE_TYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2"}


@dataclass
class _Tensor:
    """A view of a storage whose bytes come later in the file."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def values(self, storage: np.ndarray) -> np.ndarray:
        pairs = list(zip(self.shape, self.strides, strict=True))
        last = self.offset + sum((size - 1) * stride for size, stride in pairs)
        if min(self.offset, *self.shape, *self.strides) < 0 or last >= len(storage):
            raise ValueError("a tensor reaches outside its storage")
        if math.prod(self.shape) > len(storage):
            raise ValueError("a tensor is larger than its storage")
        strides = [stride * storage.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(storage[self.offset :], self.shape, strides)


class _NumpyType:
    def __init__(self, code: str, *_: object) -> None:
        if code not in ("f2", "f4", "f8"):
            raise ValueError("not a type of floats")
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = (">" if state[1] == ">" else "<") + self.code


class _NumpyArray:
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, is_fortran, content = state
        self.fill(content, kind, shape, "F" if is_fortran else "C")

    def fill(self, content: Any, kind: _NumpyType, shape: Any, order: Any) -> "_NumpyArray":
        if np.dtype(kind.code).kind != "f":
            raise ValueError("not a type of floats")
        content = content.encode("latin1") if isinstance(content, str) else content
        self.values = np.frombuffer(content, kind.code).reshape(shape, order=order)
        return self


def _tensor(storage: tuple[str, int], offset: int, shape: Any, strides: Any, *_: object) -> _Tensor:
    key, storage_offset = storage
    return _Tensor(key, storage_offset + offset, tuple(shape), tuple(strides))


BUILDERS: Builders = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    **{f"torch.{name}": code for name, code in STORAGE_TYPES.items()},
    **{f"torch.cuda.{name}": code for name, code in STORAGE_TYPES.items()},
    "_codecs.encode": lambda text, _: text.encode("latin1"),
    "numpy.ndarray": "ndarray",
    "numpy.dtype": _NumpyType,
    "numpy.core.multiarray._reconstruct": lambda *_: _NumpyArray(),
    "numpy._core.multiarray._reconstruct": lambda *_: _NumpyArray(),
    "numpy.core.numeric._frombuffer": lambda *parts: _NumpyArray().fill(*parts),
    "numpy._core.numeric._frombuffer": lambda *parts: _NumpyArray().fill(*parts),
}


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, np.dtype] = {}
        self.storages: dict[str, np.ndarray] = {}

    def unpickle(self, stream: IO[bytes]) -> Any:
        return load_data(stream, self.path, BUILDERS, self._storage)

    def _storage(self, reference: tuple[Any, ...]) -> tuple[str, int]:
        _, code, key, _device, _size, *rest = reference
        if code not in STORAGE_TYPES.values():
            raise ValueError("not a storage of floats")
        self.types[key] = np.dtype(code)
        view = rest[0] if rest else None  # before PyTorch 0.4, a storage could be part of another
        return key, view[1] if view else 0

    def read_zip(self, stream: IO[bytes]) -> Any:
        with zipfile.ZipFile(stream) as archive:
            name = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
            if name is None:
                raise ValueError("the archive has no data.pkl")
            with archive.open(name) as member:
                state = self.unpickle(member)
            for key, kind in self.types.items():
                content = archive.read(f"{name.removesuffix('.pkl')}/{key}")
                self.storages[key] = np.frombuffer(content, kind)
        return state

    def read_pickles(self, stream: IO[bytes]) -> Any:
        """One plain pickle, or PyTorch's legacy series of pickles followed by raw storages."""
        first = self.unpickle(stream)
        if first != LEGACY_MAGIC:
            return first
        _protocol, _system, state, keys = (self.unpickle(stream) for _ in range(4))
        for key in keys:
            size = int.from_bytes(stream.read(8), "little") * self.types[key].itemsize
            if not 0 < size <= self.path.stat().st_size - stream.tell():
                raise ValueError("the file is cut off")
            self.storages[key] = np.frombuffer(stream.read(size), self.types[key])
        return state

    def array(self, name: str, entry: object) -> np.ndarray:
        if isinstance(entry, _Tensor):
            return np.array(entry.values(self.storages[entry.key]), np.float32, order="C")
        if isinstance(entry, _NumpyArray):
            return np.array(entry.values, np.float32, order="C")
        raise ValueError(f"{name!r} is not an array")


def read_foreign_weights(path: Path) -> Weights:
    reader = _Reader(path)
    with reading(path), path.open("rb") as stream:
        is_zip = stream.peek(2)[:2] == b"PK"
        try:
            state = reader.read_zip(stream) if is_zip else reader.read_pickles(stream)
            if not isinstance(state, dict):
                raise ValueError("it is not a dictionary")
            return {str(name): reader.array(name, entry) for name, entry in dict.items(state)}
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(f"{path}: not a readable file of weights: {error}") from error


def read_pickled_matrix(path: Path) -> np.ndarray:
    with reading(path), path.open("rb") as stream:
        matrix = getattr(_Reader(path).unpickle(stream), "values", None)
    if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise InputError(f"{path}: not a pickled matrix of finite numbers")
    return np.array(matrix, np.float32, order="C")
