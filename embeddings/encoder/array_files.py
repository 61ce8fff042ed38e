"""Writing a .npy file whose number of rows is not known in advance."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib.format import write_array_header_1_0

from experiment_kit.storage.files import atomic_path


def save_blocks(path: Path, blocks: Iterable[np.ndarray], width: int) -> int:
    """Write blocks of rows as they come, and return how many rows there were."""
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
