import pickle
from urllib.parse import urlsplit

import numpy as np
import pytest

from arct_dynet.experiments.catalogue import EXPERIMENTS
from arct_dynet.experiments.source import ArctSource
from embeddings.encoder.files import Encoder
from embeddings.encoder.initialisers import pytorch_bilstm, with_prefix
from embeddings.vectors.table import WordVectors
from experiment_kit.runs.options import Options
from experiment_kit.storage import downloads
from experiment_kit.storage.downloads import Source


def weights(size, seed=0, inputs=16):
    return pytorch_bilstm(np.random.default_rng(seed), inputs, size)


@pytest.fixture
def command(data, tmp_path):
    flags = ("--data", data, "--out", tmp_path / "out", "--seeds", 1, "--max-epochs", 2)
    return lambda name, *more: ("arct", "run", name, *flags, *more)


def test_a_run_gives_both_scores_and_an_official_answer_file(cli, command, data, tmp_path):
    (run,) = cli.json(*command("r100fwcomp"))["runs"]
    assert {
        "seed",
        "epochs",
        "cpu_seconds",
        "dev_accuracy",
        "published_protocol_test_accuracy",
    } < set(run)
    answers = tmp_path / "out/answers/r100fwcomp/answer.txt"
    scored = cli.json(
        "arct", "score", "--gold", data / "arct/test-labels.txt", "--predictions", answers
    )
    assert scored["accuracy"] == run["test_accuracy"]
    assert "sample data" in answers.read_text().splitlines()[0]


def test_an_encoder_is_pretrained_once_and_again_if_cut_off(cli, command, cache):
    assert "NLI, d = 100" in cli(*command("t100fwcomp")).stderr
    assert "NLI, d = 100" not in cli(*command("t100fwlin")).stderr
    (path,) = cache.glob("encoders/*")
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    assert cli.json(*command("t100fwcomp"))["runs"][0]["encoder"]["source"] == "pre-trained here"
    assert path.read_bytes() == whole


def test_a_given_encoder_is_used_and_a_changed_one_makes_a_new_run(cli, command, tmp_path):
    path, runs = tmp_path / "encoder", []
    for seed in (0, 1):
        Encoder(weights(100, seed)).save(path)
        runs += cli.json(*command("t100fwcomp", "--encoder", path))["runs"]
    assert runs[0]["encoder"]["source"] == "given"
    assert len(list(tmp_path.glob("out/runs/*.json"))) == 2
    assert runs[0]["probe"] != runs[1]["probe"]


def test_an_encoder_that_does_not_fit_is_refused(cli, command, tmp_path):
    other, path = WordVectors.from_words("other", ["the"], np.ones((1, 16))), tmp_path / "encoder"
    for name, encoder, cause in (
        ("t100fwcomp", Encoder(weights(8)), "no experiment here transfers one of its size"),
        ("t100fwcomp", Encoder(weights(100, inputs=5)), "takes 5-dimensional"),
        ("t100fwcomp", Encoder(weights(100)).with_vectors(other), "trained with other"),
        (
            "t100fwcomp",
            Encoder(weights(100), vectors_name="de", fingerprint={"der": [1]}),
            "with de",
        ),
        ("r100fwcomp", Encoder(weights(100)), "not used"),
    ):
        encoder.save(path)
        assert cause in cli.error(*command(name, "--encoder", path))


def test_a_published_encoder_is_downloaded_and_preferred(mirror, monkeypatch, tmp_path):
    (tmp_path / "glove.840B.300d.txt").write_text("the 0.27204 -0.06203 -0.1884\n")
    name = "encoders/e512_dict_np.pkl"
    address = downloads.sources()[name].address
    monkeypatch.setitem(downloads.sources(), name, Source(name, address, None, ""))
    mirror.files[urlsplit(address).path] = pickle.dumps(
        with_prefix("encoder.", weights(512, inputs=3))
    )
    source = ArctSource(Options(vectors=str(tmp_path / "glove.840B.300d.txt")))
    for own in ("t100fwcomp", "t512fwcomp-pretraining2"):
        assert source.encoders.downloads(EXPERIMENTS[own]) == [
            "nli/snli_1.0.zip",
            "nli/multinli_1.0.zip",
        ]
    downloads.fetch(source.encoders.downloads(settings := EXPERIMENTS["t512fwcomp"]))
    assert not source.preparation(settings)
    transferred = source.encoders.load(settings)
    assert (transferred.description["source"], transferred.departures) == ("published", [])


def test_another_seed_of_pretraining_gives_another_encoder(cli, command, cache):
    runs = [cli.json(*command("t100fwcomp", "--size", 4, "--pretraining-seed", x)) for x in (1, 2)]
    assert [x["runs"][0]["encoder"]["origin"]["recipe"]["seed"] for x in runs] == [1, 2]
    assert len({path.read_bytes() for path in cache.glob("encoders/*")}) == 2


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("train-full.txt", None, "no such file"),
        ("train-full.txt", lambda text: "", "empty"),
        ("train-full.txt", lambda text: text[:130], "line 2: 3 field(s), not 8"),
        ("dev-full.txt", lambda text: text.replace("\t0\t", "\t2\t"), "not 0 or 1"),
        ("dev-full.txt", lambda text: text.replace("claim", "thesis", 1), "no 'claim'"),
        ("test-labels.txt", lambda text: text.split("\n", 1)[1], "has other ids than"),
    ],
)
def test_a_bad_data_file(cli, command, data, file, damage, cause):
    path = data / "arct" / file
    text = path.read_text()
    path.unlink()
    if damage:
        path.write_text(damage(text))
    error = cli.error(*command("r100fwcomp"))
    assert file in error
    assert cause in error


def test_cuda_is_refused_without_a_gpu(cli, command, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    said = cli.error(*command("r100fwcomp", "--device", "cuda"))
    assert "built without CUDA" in said or "no usable GPU or driver" in said
    assert not list(tmp_path.glob("out/runs/*.json"))
