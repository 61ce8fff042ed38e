"""Replaying InferSent's stored outputs through our readers and the NumPy encoder."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from embeddings.encoder.conneau import SentenceEncoder
from experiment_kit.errors import InputError
from experiment_kit.reference_checks import Check, largest_error
from experiment_kit.storage.files import expecting, numbered_lines, read_json

TOLERANCE = 1e-5


def compare(reference: Path) -> Iterator[Check]:
    folder = reference / "infersent"
    expected = read_json(folder / "expected.json")
    sentences = [line.split() for _, line in numbered_lines(folder / "sentences.txt")]
    if not (files := sorted(folder.glob("weights*"))):
        raise InputError(f"{folder}: no weights… file")
    for path, version in product(files, (1, 2)):
        encoder = SentenceEncoder.load(path, folder / "vectors.txt", infersent_version=version)
        theirs = replace(encoder, zero_padded=version == 1)
        for case, key, ours in (
            ("one batch", "one_batch", theirs.encode(sentences)),
            ("one at a time", "one_at_a_time", [theirs.encode([x])[0] for x in sentences]),
            ("our default pooling", "one_at_a_time", encoder.encode(sentences)),
        ):
            with expecting(f"{folder}/expected.json: malformed"):
                error = largest_error(ours, expected[f"version{version}"][key])
            yield Check(f"{path.name}: version {version}: {case}", error, TOLERANCE)
