"""The inputs of a small ARCT run on the made-up sample."""

from functools import cache

from arct_dynet.data.inputs import encode
from arct_dynet.data.items import read_split
from arct_dynet.settings import Settings
from embeddings.options import word_vectors
from embeddings.vectors.vocabulary import arct_boundaries
from experiment_kit.storage.data_folder import SAMPLE_FOLDER, DataFolder

SETTINGS = Settings(size=4, hidden_size=6, learning_rate=0.02, max_epochs=5, batch_size=8)


@cache
def toy_items():
    return {x: read_split(DataFolder(SAMPLE_FOLDER), x) for x in ("train", "dev", "test")}


@cache
def toy_vectors():
    return word_vectors(SAMPLE_FOLDER / "vectors/sample.16d.txt")


@cache
def toy_inputs():
    return encode(toy_items(), toy_vectors(), arct_boundaries(toy_vectors()))
