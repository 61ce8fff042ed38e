"""The authors' matrix, vocabulary and encoders, by made-up files of the same layout."""

import os
import pickle
import sys
from types import ModuleType
from urllib.parse import urlsplit

import numpy as np
import pytest

from arct_dynet.data import authors_vectors
from arct_dynet.data.items import read_split
from arct_dynet.experiments.catalogue import EXPERIMENTS, plan
from arct_dynet.experiments.source import ArctSource
from arct_dynet.settings import Settings
from embeddings.encoder.files import INFERSENT_RULES, Encoder
from embeddings.encoder.initialisers import pytorch_bilstm, with_prefix
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import END, START, arct_boundaries, random_vector
from experiment_kit.errors import InputError
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.options import AUTHORS_FILES, Options
from experiment_kit.runs.study import with_downloads
from experiment_kit.storage import downloads
from experiment_kit.storage.data_folder import DataFolder

WORDS = ["<PAD>", "the", "<S>", "The", "</S>", "town", " ", "3-D"]
MATRIX = np.arange(27, dtype=np.float32).reshape(9, 3) / 100
MATRIX[1] = [0.27204, -0.06203, -0.1884]  # as GloVe 840B begins


def as_numpy_1(value):
    return pickle.dumps(value, 3).replace(b"numpy._core", b"numpy.core")


def encoder_weights(size):
    return pytorch_bilstm(np.random.default_rng(0), 3, size)


@pytest.fixture
def files(monkeypatch):
    for name in ("ext", "ext.vocabulary"):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
    module.Vocab = type("Vocab", (), {"__module__": "ext.vocabulary"})
    vocabulary = module.Vocab()
    vocabulary.ix = dict(
        zip(WORDS, [0, 1, 2, 3, 4, 6, 7, 8], strict=True)
    )  # theirs skips a row too
    encoders = [with_prefix("encoder.", encoder_weights(size)) for size in (512, 640)]
    return dict(zip(AUTHORS_FILES, map(as_numpy_1, [MATRIX, vocabulary, *encoders]), strict=True))


@pytest.fixture
def folder(data, files):
    """With no other word vectors, and not marked as the sample."""
    (data / "encoders").mkdir()
    for name, content in files.items():
        (data / name).write_bytes(content)
    for name in ("MADE_UP", "vectors/sample.16d.txt"):
        (data / name).unlink()
    return data


def first_and_last(study, name):
    inputs = study.run(EXPERIMENTS[name]).inputs()
    sentence = inputs.splits["train"][0].claim
    return inputs.matrix[[sentence[0], sentence[-1]]]


def test_every_token_gets_its_row_and_other_words_a_stated_one(folder):
    table = authors_vectors.read_vectors(*(folder / name for name in authors_vectors.FILES))
    tokens = authors_vectors.tokenize("The  3-D TOWN")
    np.testing.assert_array_equal(table.take(table.rows(tokens)), MATRIX[[3, 7, 8, 6]])
    study = ArctSource(Options(folder))
    np.testing.assert_array_equal(first_and_last(study, "r100fwcomp"), MATRIX[[2, 4]])
    np.testing.assert_array_equal(first_and_last(study, "t512fwcomp"), MATRIX[[2, 4]])
    matrix = study.run(EXPERIMENTS["r100fwcomp"]).inputs().matrix
    assert random_vector("people", 3).tolist() in matrix.tolist()


def test_a_run_needs_no_other_vectors_and_marks_the_stand_ins(cli, folder, tmp_path):
    flags = ("--data", folder, "--out", tmp_path, "--seeds", 1, "--max-epochs", 1)
    found = cli.json("arct", "run", "t512fwcomp", *flags)
    for name in ("arct/glove.pkl", "e512_dict_np.pkl"):
        assert f"The file {name} differs from the published one." in found["stand_ins"]


def test_the_profile_is_the_default_just_where_its_files_are(folder, sample):
    assert Options(sample).profile == "quick"
    assert Options(folder, vectors="other").profile == "quick"
    options = Options(folder)
    assert {name: seeds for name, (seeds, _) in plan(options.profile).items()} == dict.fromkeys(
        [
            *("r100fwcomp", "r300fwcomp", "r512fwcomp", "t640fwcomprw2"),
            *(f"t512fwcomp{model}{data}" for model in ("", "c") for data in ("", "Half", "N")),
        ],
        3,
    )
    with pytest.raises(InputError, match=r"glove.pkl.*--profile quick"):
        ArctSource(Options(sample, chosen_profile="authors"))


def test_by_download_it_pretrains_nothing_and_stays_under_a_gigabyte(cli, mirror, files):
    plans = [cli.json(program, "tables", "--dry-run") for program in ("issue-framing", "arct")]
    sizes = {
        source.url: source.size or source.estimated_size for source in downloads.sources().values()
    }
    assert 0.9e9 < sum(sizes[each["url"]] for plan in plans for each in plan["downloads"]) < 1e9
    assert not [x for plan in plans for x in plan["experiments"] if "NLI" in x["name"]]


def test_a_mirrors_stand_in_is_used_only_while_the_mirror_is(mirror, files, monkeypatch):
    source = downloads.sources()["arct/glove.pkl"]
    mirror.files[urlsplit(source.address).path] = files[source.name]
    downloads.fetch([source.name])
    assert DataFolder.choose(None).departures([source.name])
    with monkeypatch.context() as patch:
        patch.delenv("FRAMING_ARCT_MIRROR")
        assert not source.is_downloaded


@pytest.mark.parametrize("name", AUTHORS_FILES[:3])
def test_a_file_that_does_not_load_is_named_with_the_way_out(cli, folder, tmp_path, name):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (folder / name).write_bytes(pickle.dumps(Payload()))
    error = cli.error("arct", "run", "t512fwcomp", "--data", folder, "--out", tmp_path)
    assert name in error
    assert "--vectors glove.840B.300d --profile quick" in error
    assert not (tmp_path / "ran").exists()


def test_that_way_out_does_work(cli, data, files, sample_vectors, tmp_path):
    for name in authors_vectors.FILES:
        (data / name).write_bytes(files[name][:50])
    flags = ("--data", data, "--vectors", sample_vectors, "--out", tmp_path, "--max-epochs", 1)
    assert len(cli.json("arct", "run", "r100fwcomp", "--seeds", 1, *flags)["runs"]) == 1


def test_other_vectors_give_the_start_token_a_words_length():
    matrix = np.array([[3, 4], [0, 5], [6, 8]], np.float32)
    drawn = arct_boundaries(WordVectors.from_words("toy", ["a", "b", "<s>"], matrix))
    assert np.linalg.norm(drawn[START]) == pytest.approx(5)
    assert (drawn[END] == random_vector(END, 2)).all()
    found = arct_boundaries(WordVectors.from_words("toy", ["a", "b", "<S>"], matrix))
    assert found[START].tolist() == [6, 8]


def test_a_transferred_encoder_gets_the_tokens_that_it_was_trained_with(folder, tmp_path):
    def ends(**details):
        Encoder(encoder_weights(100), **details).save(tmp_path / "encoder")
        return first_and_last(
            ArctSource(Options(folder, encoders=(tmp_path / "encoder",))), "t100fwcomp"
        )

    own = {START: np.ones(3, np.float32), END: np.zeros(3, np.float32)}
    np.testing.assert_array_equal(ends(boundaries=own), list(own.values()))
    np.testing.assert_array_equal(ends(), [random_vector(x, 3) for x in (START, END)])
    words = authors_vectors.tokenize(read_split(DataFolder(folder), "train")[0].claim)
    assert (ends(tokens=INFERSENT_RULES[1])[1] == random_vector(words[-1], 3)).all()


def test_infersent_is_a_stand_in(folder, tmp_path):
    Encoder(encoder_weights(4), origin={"file": "infersent1.pkl"}).save(tmp_path / "e")
    source = ArctSource(Options(folder, encoders=(tmp_path / "e",)))
    assert Departure("unreleased encoder") in source.run(Settings(size=4, transfer=True)).departures


def test_other_vectors_for_pretraining_are_refused_before_it_starts(cli, folder, tmp_path):
    (folder / "vectors/other.txt").write_text("the 1 2 3\n")
    error = cli.error("arct", "run", "t100fwcomp", "--data", folder, "--out", tmp_path)
    assert "other: an encoder pre-trained on these vectors would not fit" in error


def test_a_given_encoder_must_be_one_that_the_profile_uses(cli, folder, tmp_path):
    Encoder(encoder_weights(100)).save(tmp_path / "e")
    command = ("arct", "tables", "--data", folder, "--encoder", tmp_path / "e", "--dry-run")
    assert "transfers one of its size" in cli.error(*command)
    plan = cli.json(*command, "--profile", "quick")
    assert not [row for row in plan["experiments"] if "NLI" in row["name"]]


def address(name):
    return urlsplit(downloads.sources()[name].address).path


@pytest.mark.parametrize("name", ["arct/glove.pkl", "encoders/e512_dict_np.pkl"])
def test_only_a_file_that_is_gone_is_replaced_by_a_larger_download(mirror, files, name, caplog):
    def wanted(options):
        asked.append(ArctSource(options).downloads(EXPERIMENTS["t512fwcomp"]))
        return [each for each in asked[-1] if each in files and each != "arct/vocab.pkl"]

    asked, mirror.files = [], {address(each): content for each, content in files.items()}
    mirror.faults[address(name)] = ["busy"] * 3
    with pytest.raises(InputError, match="503"):
        with_downloads(Options(), wanted)
    assert not [each for each in asked[-1] if each.endswith(".zip")]

    del mirror.files[address(name)]
    assert with_downloads(Options(), wanted).profile == "quick"
    assert (name in asked[-1], "vectors/glove.840B.300d.zip" in asked[-1]) == (False, True)
    assert "404 Not Found" in caplog.text and "2.5 GB" in caplog.text


def test_planning_to_pretrain_downloads_nothing(cli, mirror):
    plan = cli.json("arct", "tables", "--profile", "quick", "--dry-run")
    assert any("NLI" in each["name"] for each in plan["experiments"])
    assert not mirror.requests
