"""The files of arrays that we write: weights as safetensors, and sentence vectors as .npy.

A file of weights has one JSON description, which carries its kind, format version and checksum.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from experiment_kit.errors import InputError
from experiment_kit.storage.files import atomic_path, expecting, reading

# A single key, because safetensors orders several at random and files should be reproducible.
DESCRIPTION_KEY = "framing_arct"
FORMAT_VERSIONS = {"encoder": 2, "pretraining state": 1, "framing model": 4, "argument model": 4}


def save_tensors(
    path: Path, kind: str, tensors: Mapping[str, np.ndarray], description: Mapping[str, Any]
) -> None:
    header = {"kind": kind, "format": FORMAT_VERSIONS[kind], **description}
    # safetensors writes an array's memory as it lies, whatever its strides.
    contiguous = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
    header["checksum"] = _checksum(contiguous, header)
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(contiguous, {DESCRIPTION_KEY: json.dumps(header)}))


def load_tensors(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    with reading(path):
        path.open("rb").close()
    try:
        with safe_open(path, framework="numpy") as file:
            description = json.loads((file.metadata() or {})[DESCRIPTION_KEY])
            if description["kind"] != kind:
                raise InputError(f"{path}: is of kind {description['kind']!r}, not {kind!r}")
            if description["format"] > FORMAT_VERSIONS[kind]:
                raise InputError(f"{path}: format {description['format']} needs a newer release")
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: cut off, or no {kind} file of this package") from error
    if "checksum" in description:
        is_sound = description.pop("checksum") == _checksum(tensors, description)
    else:  # Files of release 1.0.0 have none, so there only some kinds of damage show.
        is_sound = all(np.isfinite(values).all() for values in tensors.values())
    if not is_sound:
        raise InputError(f"{path}: the file is damaged; copy or make it again")
    return tensors, description


def _checksum(tensors: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> str:
    """Hash the description, and each tensor's name, type, shape and values."""
    hashed = hashlib.sha256(json.dumps(description).encode())
    for name, values in sorted(tensors.items()):
        hashed.update(json.dumps([name, values.dtype.name, values.shape]).encode())
        hashed.update(values.data)
    return hashed.hexdigest()


def building_model(path: Path | str) -> AbstractContextManager[None]:
    """Report a file as damaged if the block cannot build a model from its contents."""
    return expecting(f"{path}: the model is damaged")


def save_blocks(path: Path, blocks: Iterable[np.ndarray], width: int) -> int:
    """Write blocks of rows to a .npy file as they come, and return the number of rows."""
    header, rows = {"descr": "<f4", "fortran_order": False, "shape": (0, width)}, 0
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        write_array_header_1_0(file, header)
        for block in blocks:
            file.write(block.astype("<f4", copy=False).tobytes())
            rows += len(block)
        # NumPy pads the header so that the first dimension can grow in place.
        file.seek(0)
        write_array_header_1_0(file, header | {"shape": (rows, width)})
    return rows
