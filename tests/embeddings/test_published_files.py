"""Corpora and encoders in the shapes in which others publish them."""

import shutil

import pytest

from embeddings.encoder.files import INFERSENT_RULES, load_encoder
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
    with pytest.raises(InputError, match=r"line 2: 7 field\(s\), not 6; does a text hold"):
        read_pairs(path)
    path.write_text(header + "a\tb\tneutral")
    with pytest.raises(InputError, match="cut off"):
        read_pairs(path)


@pytest.fixture
def encode(cli, inputs, tmp_path):
    """Encode with the example's files under other names, and return the warnings."""
    folder = inputs / "infersent-other-vectors"

    def encode(encoder, vectors, *flags):
        shutil.copy(folder / "infersent2.pkl", tmp_path / encoder)
        if vectors.startswith("glove"):
            (tmp_path / vectors).write_text(GLOVE)
        else:
            shutil.copy(folder / "crawl-300d-2M-subword.vec", tmp_path / vectors)
        words = ["--encoder", tmp_path / encoder, "--vectors", tmp_path / vectors, *flags]
        words += ["--pretokenized", "--out", tmp_path / "out.npy"]
        said = cli("embeddings", "encode", folder / "sentences.txt", *words).stderr
        return [line for line in said.splitlines() if f"{encoder}: " in line]

    return encode


@pytest.mark.parametrize("name", ["infersent2.pkl", "infersent2.pickle", "InferSent_v2 (1).pth"])
def test_infersent_2_warns_of_all_vectors_but_its_own(encode, name):
    for vectors in ("crawl-300d-2M-subword.vec", "wiki-news-300d-1M.vec", "glove.txt"):
        (warning,) = encode(name, vectors)
        assert "trained with" in warning and "crawl-300d-2M" in warning
    assert encode(name, "crawl-300d-2M.vec") == []


@pytest.mark.parametrize("name", ["infersent1.pkl", "infersent1.pickle", "infersent.allnli.pickle"])
def test_infersent_1_warns_of_all_vectors_but_glove(encode, name):
    (warning,) = encode(name, "crawl-300d-2M.vec")
    assert "trained with" in warning and "glove.840B.300d" in warning
    assert encode(name, "glove.txt") == []


def test_a_version_that_is_assumed_is_announced(encode, tmp_path):
    assert encode("model.pkl", "crawl-300d-2M.vec", "--infersent-version", 2) == []
    (warning,) = encode("model.pkl", "glove.txt")
    assert "taken for InferSent 1" in warning
    assert load_encoder(tmp_path / "model.pkl").tokens == INFERSENT_RULES[1]
