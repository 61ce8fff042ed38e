import logging
import zipfile

import pytest

from embeddings.encoder.files import load_encoder
from embeddings.encoder.initialisers import with_prefix
from embeddings.nli.corpora import locate_nli, read_pairs
from embeddings.nli.pretraining import Pretraining, PretrainingRecipe, initial_weights, next_rate
from embeddings.vectors.sources import GLOVE_840B, locate_vectors
from embeddings.vectors.table import load_vectors
from embeddings.vectors.vocabulary import START, random_vector
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError
from experiment_kit.storage.data_folder import DataFolder
from experiment_kit.storage.tensor_files import save_tensors

HEADER = "label\tpremise\thypothesis\n"


def test_pairs_without_a_gold_label_are_skipped_aloud(inputs, caplog):
    with caplog.at_level(logging.INFO, "framing_arct"):
        assert [pair.label for pair in read_pairs(inputs / "nli-no-consensus.jsonl")] == [0, 2]
    assert "skipped 1 without a gold label" in caplog.text


def test_a_quote_is_only_a_character(inputs):
    premises = [pair.premise for pair in read_pairs(inputs / "nli-open-quote.tsv")]
    assert premises == ['"Wait for me, she said.', "The shop is shut.", 'He sold 12" records.']


def test_merged_rows_are_skipped_aloud(tmp_path, caplog):
    (tmp_path / "n.tsv").write_text(f"{HEADER}neutral\t{'word ' * 2000}\tb\nneutral\ta\tb\n")
    assert read_pairs(tmp_path / "n.tsv") == [("a", "b", 1)]
    assert "line 2: skipped" in caplog.text


def test_the_official_archives(data, inputs):
    content = (inputs / "nli-no-consensus.jsonl").read_text()
    with zipfile.ZipFile(data / "nli/snli_1.0.zip", "w") as archive:
        archive.writestr("__MACOSX/snli_1.0/._snli_1.0_train.jsonl", "litter")
        archive.writestr("snli_1.0/snli_1.0_train.jsonl", content * 3)
        archive.writestr("snli_1.0/snli_1.0_dev.jsonl", content)
    with zipfile.ZipFile(data / "nli/multinli_1.0.zip", "w") as archive:
        archive.writestr("m/multinli_1.0_train.jsonl", content.splitlines()[0])
    files = locate_nli(DataFolder(data))
    assert [len(read_pairs(path)) for path in files.train] == [6, 1]
    assert len(read_pairs(files.dev, "dev")) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("n.tsv", "", "empty"),
        ("n.tsv", HEADER + "neutral\tcut of", "line 2: 2 field"),
        ("n.tsv", HEADER + "neutral\ta\tb\n" * 60 + "neutral\ta\tcut of", "line 62: no line end"),
        ("n.tsv", HEADER + "maybe\ta\tb\n", "line 2: the label 'maybe'"),
        ("n.jsonl", '{"gold_label": "neutral", "sentence1": "a"}', "line 1: no hypothesis"),
        ("n.jsonl", '{"gold_label": "neu', "line 1.*: cut off"),
    ],
)
def test_bad_files(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_pairs(tmp_path / name)


def test_conneaus_schedule():
    recipe = PretrainingRecipe(8).completed(pairs=942_069)
    assert (recipe.optimizer, recipe.max_epochs) == ("sgd", 20)
    # The fourth epoch beats the third, but not the best.
    accuracies = [0.6, 0.7, 0.65, 0.68]
    rates = [next_rate(recipe, accuracies[:epoch]) for epoch in range(5)]
    assert rates == pytest.approx([0.1, 0.099, 0.1 * 0.99**2, 0.02 * 0.99**3, 0.004 * 0.99**4])
    assert next_rate(recipe, [0.5] * 6) > 1e-5
    assert next_rate(recipe, [0.5] * 7) is None
    assert PretrainingRecipe(8).completed(pairs=70_000).optimizer == "adam"


def test_an_interrupted_job_continues_to_the_same_encoder(sample, tmp_path):
    data, epochs = DataFolder(sample), []

    def job(size):
        recipe = PretrainingRecipe(size, max_epochs=3, classifier_size=8)
        return Pretraining(
            recipe, locate_nli(data), locate_vectors(None, data, GLOVE_840B), Engine()
        )

    def failing_once(function, *arguments, **options):
        epochs.append(arguments[4])
        if epochs == [1, 2]:
            raise KeyboardInterrupt
        return call_in_process(function, *arguments, **options)

    job(4).run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        job(4).run(tmp_path / "resumed", failing_once)
    with pytest.raises(InputError, match="other settings or data"):
        job(5).run(tmp_path / "resumed")
    job(4).run(tmp_path / "resumed", failing_once)
    assert epochs == [1, 2, 2, 3]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


def test_the_best_epoch_is_saved(sample, tmp_path):
    data, accuracies = DataFolder(sample), [0.5, 0.9, 0.7]

    def scripted(function, recipe, inputs, weights, rate, epoch, *_, **__):
        return {name: values * 0 + epoch for name, values in weights.items()}, accuracies[epoch - 1]

    job = Pretraining(
        PretrainingRecipe(2), locate_nli(data), locate_vectors(None, data, GLOVE_840B), Engine()
    )
    job.run(tmp_path / "encoder", scripted)
    assert (load_encoder(tmp_path / "encoder").weights["bias_ih_l0"] == 2).all()


def test_the_command_learns_and_names_its_stand_ins(cli, tmp_path):
    """The hypothesis gives the label away, and dev has other premises, so chance is a third."""
    cues = {"entailment": "tax", "neutral": "police", "contradiction": "court"}
    for name, premises in (("train", ["town", "people", "money", "jobs"] * 20), ("dev", ["shops"])):
        rows = [f"{x}\tthe {premise}\tthe {cues[x]}\n" for premise in premises for x in cues]
        (tmp_path / f"{name}.tsv").write_text(HEADER + "".join(rows))
    files = ("--train", tmp_path / "train.tsv", "--dev", tmp_path / "dev.tsv")
    flags = ["--profile", "sample", "--size", "16", "--max-epochs", "2", "--batching", "auto"]
    origin = cli.json("embeddings", "pretrain", *files, *flags, "--out", tmp_path / "e")
    assert origin["dev_accuracy"] == 1
    assert origin["stand_ins"][1] == "an NLI subset (240 of 942,069 pairs)"
    assert load_encoder(tmp_path / "e").vectors_name == "sample.16d"


def test_a_job_that_the_first_release_began_keeps_its_start_token(sample, tmp_path):
    data, starts = DataFolder(sample), []
    recipe = PretrainingRecipe(2, max_epochs=2)
    job = Pretraining(recipe, locate_nli(data), locate_vectors(None, data, GLOVE_840B), Engine())

    def scripted(function, recipe, inputs, weights, *_, **__):
        starts.append(inputs.matrix[0])
        return weights, 0.5

    weights = with_prefix("last.", initial_weights(recipe, 16))
    state = {"key": job._resume_key(1), "dev_accuracies": [0.1]}
    save_tensors(tmp_path / "old.state", "pretraining state", weights, state)
    for name in ("old", "new"):
        job.run(tmp_path / name, scripted)
        kept = load_encoder(tmp_path / name).boundaries_with(load_vectors(job.vectors))
        assert (kept[START] == starts[-1]).all()
    assert [(start == random_vector(START, 16)).all() for start in starts] == [True, False, False]


def test_an_epoch_of_sgd_in_parts_ends_with_the_same_encoder(sample, tmp_path, monkeypatch):
    data, calls = DataFolder(sample), []
    recipe = PretrainingRecipe(2, "sgd", max_epochs=1, classifier_size=4)
    job = Pretraining(recipe, locate_nli(data), locate_vectors(None, data, GLOVE_840B), Engine())
    job.run(tmp_path / "whole")
    monkeypatch.setattr("embeddings.nli.pretraining.BATCHES_PER_PROCESS", 2)
    job.run(tmp_path / "parts", lambda *x, **_: calls.append(x) or call_in_process(*x))
    assert len(calls) == 2
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
