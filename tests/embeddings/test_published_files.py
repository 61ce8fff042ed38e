"""Corpora and encoders in the shapes in which others publish them."""

import shutil

import pytest

from embeddings.nli.corpora import LABELS, read_pairs
from experiment_kit.errors import InputError

GLOVE = "the 0.27204 -0.06203 -0.1884" + " 0.1" * 297 + "\n"


def test_glues_snli_has_its_gold_label_last(inputs):
    rows = [line.split("\t") for line in (inputs / "glue-snli.tsv").read_text().splitlines()[1:]]
    pairs = read_pairs(inputs / "glue-snli.tsv")
    assert len(pairs) == 30
    assert pairs == [(row[7], row[8], LABELS.index(row[-1])) for row in rows]


def test_glues_rows_may_have_fewer_annotators_but_no_stray_tab(tmp_path):
    header = "sentence1\tsentence2\tlabel1\tlabel2\tlabel3\tgold_label\n"
    (path := tmp_path / "dev.tsv").write_text(header + "a\tb\tneutral\tentailment\n")
    assert read_pairs(path) == [("a", "b", 0)]
    path.write_text(header + "a\tstray\tb" + "\tneutral" * 4 + "\n")
    with pytest.raises(InputError, match=r"line 2: 7 field\(s\), not 6"):
        read_pairs(path)
    path.write_text(header + "a\tb\tneutral")
    with pytest.raises(InputError, match="line 2: 3 field"):
        read_pairs(path)


@pytest.fixture
def encoding(inputs, tmp_path):
    """Give the command that encodes with the example's files under other names."""
    folder = inputs / "infersent-other-vectors"

    def command(encoder, vectors):
        if not (tmp_path / encoder).exists():
            shutil.copy(folder / "infersent2.pkl", tmp_path / encoder)
        if vectors.startswith("glove"):
            (tmp_path / vectors).write_text(GLOVE)
        else:
            shutil.copy(folder / "crawl-300d-2M-subword.vec", tmp_path / vectors)
        words = ["--encoder", tmp_path / encoder, "--vectors", tmp_path / vectors, "--pretokenized"]
        return "embeddings", "encode", folder / "sentences.txt", *words, "--out", tmp_path / "o.npy"

    return command


@pytest.mark.parametrize("name", ["infersent2.pkl", "InferSent_v2 (1).pth"])
def test_infersent_2_refuses_all_vectors_but_its_own(cli, encoding, name):
    for vectors in ("crawl-300d-2M-subword.vec", "wiki-news-300d-1M.vec", "glove.txt"):
        assert "trained with crawl-300d-2M," in cli.error(*encoding(name, vectors))
    cli(*encoding(name, "crawl-300d-2M.vec"))


@pytest.mark.parametrize("name", ["infersent1.pkl", "infersent.allnli.pickle"])
def test_infersent_1_refuses_all_vectors_but_glove(cli, encoding, name):
    assert "trained with glove.840B.300d" in cli.error(*encoding(name, "crawl-300d-2M.vec"))
    cli(*encoding(name, "glove.txt"))


def test_a_name_that_gives_no_version_needs_the_option(cli, encoding):
    command = encoding("model.pkl", "crawl-300d-2M.vec")
    assert "give --infersent-version" in cli.error(*command)
    cli(*command, "--infersent-version", 2)


def test_convert_settles_which_vectors_a_pickle_was_trained_with(cli, encoding, tmp_path):
    assert "embeddings convert --vectors" in cli.error(*encoding("infersent2.pkl", "own.vec"))
    flags = ("--vectors", tmp_path / "own.vec", "--out", tmp_path / "own")
    cli("embeddings", "convert", tmp_path / "infersent2.pkl", *flags)
    cli(*encoding("own", "own.vec"))
    assert "was trained with own, but glove differs" in cli.error(*encoding("own", "glove.txt"))
