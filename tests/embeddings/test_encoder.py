import json
import os
import pickle
import pickletools
import shutil
import subprocess
import sys
from itertools import repeat
from pathlib import Path

import numpy as np
import pytest

import experiment_kit
from embeddings.encoder.conneau import SentenceEncoder
from embeddings.encoder.files import Encoder, load_encoder
from embeddings.encoder.foreign_weights import LEGACY_MAGIC
from embeddings.encoder.initialisers import pytorch_bilstm, with_prefix
from experiment_kit.errors import InputError
from experiment_kit.storage.tensor_files import load_tensors

REFERENCE = Path(experiment_kit.__file__).with_name("reference")
FILES = ("weights-numpy-dict.pkl", "weights-torch-legacy.pkl", "weights-torch-zip.pkl")
WEIGHTS = pytorch_bilstm(np.random.default_rng(0), 8, 3)


@pytest.fixture
def folder():
    return REFERENCE / "infersent"


@pytest.fixture
def encode(cli, folder, tmp_path):
    def encode(encoder, *flags, vectors=folder / "vectors.txt", text=None):
        source, out = "-" if text else folder / "sentences.txt", tmp_path / "out.npy"
        options = ("--encoder", encoder, "--vectors", vectors, "--pretokenized", "--out", out)
        result = cli("embeddings", "encode", source, *options, *flags, stdin=text)
        return np.load(out), result.stderr

    return encode


def assert_same(weights, expected):
    assert weights.keys() == expected.keys()
    assert all((weights[name] == expected[name]).all() for name in expected)


def test_compare_passes_and_notices_a_mismatch(cli, tmp_path):
    assert len(cli.json("embeddings", "compare")["cases"]) == 18
    path = shutil.copytree(REFERENCE, tmp_path / "copy") / "infersent/expected.json"
    expected = json.loads(path.read_text())
    expected["version1"]["one_batch"][0][0] += 1e-3
    path.write_text(json.dumps(expected))
    cases = cli.json("embeddings", "compare", "--reference", tmp_path / "copy", status=1)["cases"]
    assert sum(not case["passed"] for case in cases) == 3


def test_encode_and_convert(cli, encode, folder, tmp_path):
    expected, ours = json.loads((folder / "expected.json").read_text()), tmp_path / "ours"
    flags = ("--infersent-version", 2, "--vectors", folder / "vectors.txt", "--out", ours)
    cli("embeddings", "convert", folder / FILES[1], *flags)
    for (vectors, _), wanted in (
        (encode(folder / FILES[2]), expected["version1"]["one_at_a_time"]),
        (encode(folder / FILES[2], "--zero-padded"), expected["version1"]["one_batch"]),
        (encode(ours), expected["version2"]["one_batch"]),
    ):
        np.testing.assert_allclose(vectors, wanted, atol=1e-5)
    _, description = load_tensors(ours, "encoder")
    assert (description["format"], description["size"], description["tokens"]["start"]) == (
        2,
        6,
        "<p>",
    )
    assert (description["vectors"]["name"], description["origin"]["file"]) == ("vectors", FILES[1])


def test_vectors_without_special_tokens_and_a_sentence_without_known_words(
    encode, folder, tmp_path
):
    lines = (folder / "vectors.txt").read_text().splitlines(keepends=True)
    (tmp_path / "v.txt").write_text("".join(lines[4:]))
    options = {"vectors": tmp_path / "v.txt", "text": "vote\n\nzeppelin\n"}
    vectors, messages = encode(folder / FILES[1], **options)
    assert [row.any() for row in vectors] == [True, False, False]
    assert "2 sentence(s) had no token with a vector" in messages
    assert encode(folder / FILES[0], **options)[0].any(axis=1).all()


def test_it_streams(folder):
    encoder = SentenceEncoder.load(folder / FILES[1], folder / "vectors.txt")
    first = next(encoder.stream(repeat("The council vote passed.")))
    assert first.shape == (1024, 12)
    np.testing.assert_allclose(
        first[-1], encoder.encode([["the", "council", "vote", "passed", "."]])[0], atol=1e-6
    )


def test_it_needs_neither_dynet_nor_pytorch(folder):
    code = (
        "import sys; from embeddings.encoder.conneau import SentenceEncoder as S;"
        "S.load(*sys.argv[1:]).encode([['vote']]); print({'torch', '_dynet'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, folder / FILES[2], folder / "vectors.txt"]
    assert subprocess.check_output(command, text=True) == "set()\n"


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_numpy_pickles_of_every_protocol_order_and_precision(tmp_path, protocol):
    stored = {name: np.asfortranarray(values, ">f8") for name, values in WEIGHTS.items()}
    stored["weight_hh_l0"] = WEIGHTS["weight_hh_l0"]
    (tmp_path / "e.pkl").write_bytes(pickle.dumps(with_prefix("encoder.", stored), protocol))
    assert_same(load_encoder(tmp_path / "e.pkl").weights, WEIGHTS)


def legacy_cuda_file(weights, shift=0):
    """As PyTorch 0.3 saved a cuDNN LSTM: every tensor in a view of one storage on the GPU."""

    def value(plain):
        return pickletools.optimize(pickle.dumps(plain, 2))[2:-1]

    flat = np.concatenate([values.ravel() for values in weights.values()])
    state, offset = b"\x80\x02}(", 0
    for name, values in weights.items():
        view, strides = (name, offset, values.size), tuple(x // 4 for x in values.strides)
        state += (
            value("enc_lstm." + name) + b"ctorch._utils\n_rebuild_tensor\n((" + value("storage")
        )
        state += b"ctorch.cuda\nFloatStorage\n" + b"".join(
            map(value, ("7", "cuda:0", flat.size, view))
        )
        state += b"tQ" + value(shift) + value(values.shape) + value(strides) + b"tR"
        offset += values.size
    header = b"".join(pickle.dumps(part, 2) for part in (LEGACY_MAGIC, 1001, {}))
    storage = pickle.dumps(["7"], 2) + flat.size.to_bytes(8, "little") + flat.tobytes()
    return header + state + b"u." + storage


def test_views_of_one_cuda_storage(tmp_path):
    (tmp_path / "e.pkl").write_bytes(legacy_cuda_file(WEIGHTS))
    assert_same(load_encoder(tmp_path / "e.pkl").weights, WEIGHTS)
    for shift in (1, 10_000):  # partly and wholly beyond its end
        (tmp_path / "e.pkl").write_bytes(legacy_cuda_file(WEIGHTS, shift))
        with pytest.raises(InputError, match="not a pickle of plain data"):
            load_encoder(tmp_path / "e.pkl")


@pytest.mark.pretrained
@pytest.mark.parametrize("is_zip", [False, True])
def test_files_that_pytorch_writes_at_the_real_size(tmp_path, monkeypatch, is_zip):
    torch = pytest.importorskip("torch")
    state = torch.nn.LSTM(300, 2048, bidirectional=True).state_dict()
    expected = {name: tensor.numpy() for name, tensor in state.items()}
    flat = torch.cat([tensor.ravel() for tensor in state.values()])
    parts = flat.split([tensor.numel() for tensor in state.values()])
    views = {name: part.view_as(state[name]) for name, part in zip(state, parts, strict=True)}
    views["weight_ih_l0"] = state["weight_ih_l0"].T.contiguous().T
    for tensors, device in ((state, "cpu"), (views, "cuda:0")):
        monkeypatch.setattr(torch.serialization, "location_tag", lambda _, tag=device: tag)
        torch.save(
            with_prefix("enc_lstm.", tensors),
            tmp_path / "infersent1.pkl",
            _use_new_zipfile_serialization=is_zip,
        )
        assert device.encode() in (tmp_path / "infersent1.pkl").read_bytes()[:5000]
        assert_same(load_encoder(tmp_path / "infersent1.pkl").weights, expected)


def test_a_pickle_that_would_run_code_is_refused(cli, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "e.pkl").write_bytes(pickle.dumps({"encoder.weight_ih_l0": Payload()}))
    error = cli.error("embeddings", "convert", tmp_path / "e.pkl", "--out", tmp_path / "out")
    assert "refused: the pickle asks for 'posix.mkdir'" in error
    assert [path.name for path in tmp_path.iterdir()] == ["e.pkl"]


@pytest.mark.parametrize(
    "content",
    [
        [1],
        {},
        {"a": 1},
        {"weight_ih_l0": np.array([object])},
        {"weight_ih_l0": np.zeros((4, 2))},
        WEIGHTS | {"bias_ih_l0": np.array([1] * 12, object)},
        WEIGHTS | {"bias_ih_l0": np.full(12, np.nan)},
        WEIGHTS | {"weight_ih_l1": WEIGHTS["weight_ih_l0"]},
    ],
)
def test_other_pickles_are_refused(cli, tmp_path, content):
    (tmp_path / "e.pkl").write_bytes(pickle.dumps(content))
    assert "e.pkl: " in cli.error(
        "embeddings", "convert", tmp_path / "e.pkl", "--out", tmp_path / "out"
    )


@pytest.mark.parametrize("name", [*FILES, "ours"])
def test_a_file_cut_anywhere_is_refused(folder, tmp_path, name):
    Encoder(WEIGHTS).save(tmp_path / "ours")
    whole = (tmp_path / name if name == "ours" else folder / name).read_bytes()
    for length in range(0, len(whole) - 1, 97):
        (tmp_path / "cut").write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut: "):
            load_encoder(tmp_path / "cut")
