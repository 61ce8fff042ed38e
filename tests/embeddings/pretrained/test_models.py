import json
import os
import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embeddings.pretrained import NliModel, SentenceModel, backend
from embeddings.pretrained.cache import FeatureCache
from embeddings.pretrained.models import _windows
from experiment_kit.errors import InputError
from tests.fake_transformers import WIDTH, WINDOW

TEXTS = ["taxes will rise", "the court ruled", "taxes will rise", ""]


@pytest.fixture
def model(fake_transformers):
    return SentenceModel.open(fake_transformers.folder())


def test_a_text_is_read_once_and_then_comes_from_the_cache(model, fake_transformers):
    vectors = model.vectors(TEXTS)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert (pickle.loads(pickle.dumps(model)).vectors(TEXTS[::-1]) == vectors[::-1]).all()
    assert sorted(fake_transformers.texts) == sorted(set(TEXTS))
    assert model.vectors([]).shape == (0, WIDTH)


def test_streaming_leaves_nothing_on_disk(model, cache):
    vectors = model.vectors(TEXTS, cached=False)
    assert not cache.exists()
    assert (vectors == model.vectors(TEXTS)).all()


def test_another_revision_is_refused_and_has_a_cache_of_its_own(model, fake_transformers):
    before = model.vectors(TEXTS)
    copy = fake_transformers.folder("copy")
    (copy / "notes.txt").write_text("no part of the model")
    assert model.reopen(copy).revision == model.revision
    (copy / "model.safetensors").write_bytes(b"tuned")
    assert not np.allclose(SentenceModel.open(copy).vectors(TEXTS), before)
    with pytest.raises(InputError, match=f"copy: is at revision .* but {model.revision} is needed"):
        model.reopen(copy)


def test_a_name_on_the_hub_and_the_device(fake_transformers):
    model = SentenceModel.open("all-MiniLM-L6-v2", device="cuda")
    assert model.name == "sentence-transformers/all-MiniLM-L6-v2"
    assert model.revision == fake_transformers.commit
    model.vectors(["a lone surrogate: \ud800"])
    assert fake_transformers.devices == ["cuda"]
    assert fake_transformers.texts == ["a lone surrogate: ?"]


@pytest.mark.parametrize("damage", ["header", "cut", "numbers"])
def test_a_damaged_cache_is_filled_again(model, fake_transformers, cache, damage):
    vectors = model.vectors(TEXTS)
    (path,) = cache.glob("features/*.sqlite")
    if damage == "numbers":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE features SET numbers = zeroblob(length(numbers))")
    else:
        path.write_bytes(path.read_bytes()[:5000] if damage == "cut" else b"?" * 9000)
    for _ in range(2):
        assert (model.vectors(TEXTS) == vectors).all()
    assert len(fake_transformers.texts) == 2 * len(set(TEXTS))


def test_writers_at_once_lose_nothing(tmp_path):
    def write(number):
        FeatureCache(tmp_path / "rows.sqlite").write({str(number): np.full(3, number)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    rows = FeatureCache(tmp_path / "rows.sqlite").read(map(str, range(12)))
    assert [row[0] for row in rows.values()] == list(range(12))


def test_the_end_of_a_long_text_counts_as_much_as_its_start(model):
    parts = ["taxes " * WINDOW * 3, "courts " * WINDOW * 3]
    whole, start, end = model.vectors(["".join(parts), *parts])
    assert whole @ end == pytest.approx(whole @ start, abs=0.01)
    assert whole @ end > 0.6


@given(st.integers(0, 400), st.integers(1, 50))
def test_windows_fit_and_leave_nothing_out(words, window):
    windows = _windows("ab " * words, range(0, 3 * words, 3), window)
    lengths = [len(each.split()) for each in windows]
    assert "".join(windows) == "ab " * words
    assert max(lengths) <= min(window, min(lengths) + 1)


@pytest.mark.parametrize(
    ("labels", "logits"),
    [
        (("contradiction", "entailment", "neutral"), [3, 0.5, 2]),
        (("NEUTRAL", "CONTRADICTION", "ENTAILMENT"), [3, 0.5, 2]),
        (("not_entailment", "entailment"), [3, 0.5, 0.5]),
    ],
)
def test_logits_come_in_one_order(fake_transformers, labels, logits):
    model = NliModel.open(fake_transformers.folder(labels=labels))
    assert model.read([("It is not wet.", "It is wet.")]).logits.tolist() == [logits]
    assert model.read([]).logits.shape == (0, 3)


def test_a_model_with_other_labels_is_refused(fake_transformers):
    with pytest.raises(InputError, match=r"no NLI model.* are LABEL_0 and not entailment"):
        NliModel.open(fake_transformers.folder(labels=["LABEL_0"])).read([("a", "b")])


def test_a_pair_that_is_cut_is_named_even_from_the_cache(fake_transformers, caplog):
    model = NliModel.open(fake_transformers.folder())
    for _ in range(2):
        model.read([("short", "pair"), ("long " * WINDOW, "pair")])
    assert caplog.text.count("1 pair(s) of texts are too long") == 2
    assert "begins 'long long" in caplog.text


def module(kind, path=""):
    return [{"type": kind, "path": path}]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", None, "has no safetensors file model.safetensors"),
        ("config.json", None, "has no config.json"),
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, r"elsewhere \(auto_map"),
        ("config.json", {"attn_implementation": "some/kernel"}, r"\(attn_implementation"),
        ("sentence_bert_config.json", {"model_args": {"gguf_file": "x"}}, r"\(gguf_file"),
        ("model.safetensors.index.json", {"weight_map": {"a": "a.bin"}}, "safetensors file a.bin"),
        ("modules.json", module("own.Transformer"), "asks for 'own.Transformer'"),
        ("modules.json", module("sentence_transformers.models.LSTM"), "only sentence-transf"),
        ("modules.json", module("sentence_transformers.models.Dense", "2"), "file 2/model.safe"),
        ("modules.json", [7], "malformed"),
    ],
)
def test_only_safetensors_and_known_modules_load(fake_transformers, file, content, message):
    folder = fake_transformers.folder()
    (folder / "pytorch_model.bin").touch()
    if content is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        SentenceModel.open(folder)


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda *_: 1 / 0, r"fake: cannot read these texts \(ZeroDivisionError"),
        (lambda *_: np.full((1, 2), np.nan), "fake: is damaged"),
    ],
)
def test_a_model_that_fails_gets_one_line(model, monkeypatch, encode, message):
    monkeypatch.setattr(backend.SentenceTransformer, "encode", encode)
    with pytest.raises(InputError, match=message):
        model.vectors(["a text"])


def test_what_is_lacking_is_named(fake_transformers, monkeypatch):
    with pytest.raises(InputError, match=r"\./absent: no such folder"):
        NliModel.open("./absent")
    assert not fake_transformers.downloads
    monkeypatch.setattr(backend, "is_installed", lambda: False)
    with pytest.raises(InputError, match=r"needs the extra `pretrained`; run pip install"):
        NliModel.open("some/model")


def test_a_name_pins_a_revision(fake_transformers):
    model = SentenceModel.open(f"all-MiniLM-L6-v2@{'a' * 40}")
    assert (model.name, model.revision) == ("sentence-transformers/all-MiniLM-L6-v2", "a" * 40)
    assert model.reopen() == model
    folder = fake_transformers.folder("my@copy")
    assert SentenceModel.open(folder).name == str(folder)


@pytest.mark.parametrize("by_release_1_1", [False, True])
def test_a_folder_and_a_name_stand_for_each_other(fake_transformers, by_release_1_1, caplog):
    def recorded(name):
        model = SentenceModel.open(name)
        return SentenceModel(model.name, model.revision) if by_release_1_1 else model

    copy, other = fake_transformers.folder("copy"), fake_transformers.folder("other", b"tuned")
    vectors = recorded("some/model").vectors(TEXTS, cached=False)
    assert (recorded("some/model").reopen(copy).vectors(TEXTS) == vectors).all()
    assert (recorded(copy).reopen("some/model").vectors(TEXTS) == vectors).all()
    for trained_with, offered in (("some/model", other), (other, "some/model")):
        with pytest.raises(InputError, match="whose files differ"):
            recorded(trained_with).reopen(offered)
    assert not caplog.text


def test_without_the_hub_a_folder_is_checked_or_said_to_be_unchecked(
    fake_transformers, monkeypatch, caplog
):
    model, copy = SentenceModel.open("some/model"), fake_transformers.folder("copy")
    (copy / "data_config.json").write_text("{}")  # which only some tools download
    monkeypatch.setattr(backend, "download", Mock(side_effect=InputError("no network")))
    assert model.reopen(copy).vectors(TEXTS).shape == (4, WIDTH)
    with pytest.raises(InputError, match="whose files differ"):
        model.reopen(fake_transformers.folder("other", b"tuned"))
    assert not caplog.text
    SentenceModel(model.name, model.revision).reopen(copy).vectors(TEXTS, cached=False)
    assert caplog.text.count("copy is used unchecked") == 1


@contextmanager
def as_an_ordinary_user():
    """Permissions do not bind root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("protected", ["file", "folder", "both"])
def test_a_write_protected_cache_is_read_and_left_alone(protected, caplog):
    with TemporaryDirectory() as name:  # `tmp_path` is closed to other users
        folder = Path(name)
        cache = FeatureCache(folder / "rows.sqlite")
        cache.write({"old": np.ones(3)})
        content = cache.path.read_bytes()
        for path in folder.iterdir():
            path.chmod(0o666)
        cache.path.chmod(0o666 if protected == "folder" else 0o444)
        folder.chmod(0o777 if protected == "file" else 0o555)
        with as_an_ordinary_user():
            for _ in range(2):
                cache.write({"new": np.zeros(3)})
            assert list(cache.read(["old", "new"])) == ["old"]
        assert cache.path.read_bytes() == content
    assert caplog.text.count("New features are not kept") == 1
    assert "damaged" not in caplog.text


def test_a_cache_that_cannot_be_made_stops_nothing(fake_transformers, cache, monkeypatch, caplog):
    cache.touch()
    monkeypatch.setattr("experiment_kit.storage.files.REMEMBER_CHECKSUM_BYTES", 0)
    assert SentenceModel.open(fake_transformers.folder()).vectors(TEXTS).shape == (4, WIDTH)
    assert "New features are not kept" in caplog.text
