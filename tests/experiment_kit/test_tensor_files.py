import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import load_tensors, save_tensors

TENSORS = {
    "b": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "a": np.ones(2),
    "c": np.ones((0, 2)),
}


@pytest.fixture
def saved(tmp_path):
    save_tensors(tmp_path / "m", "encoder", TENSORS, {"labels": ["Crime"], "by": {2: 0.1, 1: (3,)}})
    return tmp_path / "m"


def test_what_is_saved_comes_back(saved):
    tensors, description = load_tensors(saved, "encoder")
    assert {x: tensors[x].tolist() for x in tensors} == {x: TENSORS[x].tolist() for x in TENSORS}
    assert (description["format"], description["labels"]) == (2, ["Crime"])


@pytest.mark.parametrize(
    ("old", "new"),
    [(np.float32(5).tobytes(), bytes(4)), (b"Crime", b"Grime"), (b"[3,2]", b"[2,3]")],
)
def test_a_change_to_weights_description_or_shape_is_noticed(saved, old, new):
    saved.write_bytes(saved.read_bytes().replace(old, new))
    with pytest.raises(InputError, match="m: the file is damaged"):
        load_tensors(saved, "encoder")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_not_finite_are_refused_without_a_checksum(tmp_path, value):
    description = {"framing_arct": json.dumps({"kind": "framing model", "format": 1})}
    save_file({"bias": np.array([1, value], np.float16)}, tmp_path / "m", description)
    with pytest.raises(InputError, match="the file is damaged"):
        load_tensors(tmp_path / "m", "framing model")
