import gzip
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embeddings import word_vectors
from embeddings.encoder.conneau import SentenceEncoder
from embeddings.vectors import bundled
from embeddings.vectors.formats import read_text_vectors
from embeddings.vectors.sources import GLOVE_6B, locate_vectors
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Vocabulary, vectors_or_random
from experiment_kit.storage.data_folder import DataFolder

TEXT = b"river 0.1 0.2\nRiver 0.3 0.4\nferry 0.5 0.6\n"


def read(path):
    words, rows = zip(*read_text_vectors(path), strict=True)
    return list(words), np.array(rows)


@pytest.fixture
def lookup(cli):
    return lambda vectors, *words: cli.json("embeddings", "lookup", "--vectors", vectors, *words)


def test_tokens_may_hold_anything_and_the_first_wins(lookup, inputs):
    words = ["river", ". . .", "at home@example.org", "a\xa0b", "\x85", "null", '"']
    found = lookup(inputs / "vectors-spaced-tokens.txt", *words, "at")
    assert [found[word][0] for word in words] == [0.1, 0.4, 0.7, 1.0, 1.3, 1.6, 1.9]
    assert found["at"] is None


def test_a_token_may_be_blank_or_end_in_a_whole_number(tmp_path):
    (path := tmp_path / "v.txt").write_bytes(TEXT + b" 1 2\nroute 66 3 4\n3.5 5 6\n")
    words, matrix = read(path)
    assert (words[3:], matrix[3:].tolist()) == (["", "route 66", "3.5"], [[1, 2], [3, 4], [5, 6]])


def test_a_header_trailing_spaces_and_crlf(lookup, inputs):
    found = lookup(inputs / "vectors-header-crlf.vec", "naïve", "2019", "3")
    assert found == {"naïve": [0.4, 0.5, 0.6], "2019": [0.7, 0.8, 0.9], "3": None}


def test_a_truncated_file_is_refused_and_leaves_no_cache(cli, inputs, cache):
    error = cli.error("embeddings", "lookup", "--vectors", inputs / "vectors-truncated.txt", "a")
    assert "vectors-truncated.txt, line 3" in error
    assert not [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.txt", b"", "line 1: expected a word"),
        ("v.txt", b"just words\n", "line 1: expected a word and its numbers"),
        ("v.txt", TEXT + b"x 0.1 nan\n", "line 4: expected a word and 2 finite"),
        ("v.txt", TEXT + b"x 0.1 0.2 0.3\n", "line 4: expected a word and 2 finite"),
        ("v.txt", TEXT + b"x\n", "line 4: expected a word and 2 finite"),
        ("v.txt", TEXT + b"0.1 0.2\n", "line 4: expected a word and 2 finite"),
        ("v.vec", b"5 2\n", "promises 5 words, but 0 follow"),
        ("v.vec", b"5 2\n" + TEXT, "promises 5 words, but 3 follow"),
        ("v.txt", (TEXT * 20)[:-2], "line 60: no line end"),
        ("v.txt.gz", gzip.compress(TEXT, mtime=0)[:-9], "cut off"),
        ("v.zip", b"PK not really", "cut off or damaged"),
    ],
)
def test_bad_files(cli, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    error = cli.error("embeddings", "lookup", "--vectors", tmp_path / name, "river")
    assert name in error
    assert cause in error


def test_every_container_gives_the_same_vectors(lookup, tmp_path):
    import spacy

    (tmp_path / "v.txt").write_bytes(b"\xef\xbb\xbf" + TEXT.replace(b" ", b"\t"))
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(TEXT))
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("other.txt", "river 9 9\n")
        archive.writestr("wanted.txt", TEXT)
    pipeline = spacy.blank("en")
    for word, *values in map(str.split, TEXT.decode().splitlines()):
        pipeline.vocab.set_vector(word, np.array(values, np.float32))
    pipeline.to_disk(tmp_path / "pipeline")
    expected = {"river": [0.1, 0.2], "River": [0.3, 0.4], "FERRY": [0.5, 0.6], "sea": None}
    files = [tmp_path / name for name in ("v.txt", "v.txt.gz", "v.zip/wanted.txt")]
    assert word_vectors(f"spacy:{tmp_path / 'pipeline'}").name == "spacy:pipeline"  # and no path
    for spec in [*files, f"spacy:{tmp_path / 'pipeline'}"]:
        assert lookup(spec, *expected) == expected


def test_the_papers_vectors_are_preferred(data):
    assert locate_vectors(None, DataFolder(data), GLOVE_6B).name == "sample.16d"
    with zipfile.ZipFile(data / "vectors/glove.6B.zip", "w") as archive:
        for size in (50, 100):
            archive.writestr(f"glove.6B.{size}d.txt", TEXT)
    assert locate_vectors(None, DataFolder(data), GLOVE_6B).member() == "glove.6B.100d.txt"


@pytest.mark.parametrize("part", ["matrix", "index", "words", "json"])
def test_the_cache_is_used_and_heals(lookup, tmp_path, cache, part):
    (tmp_path / "v.txt").write_bytes(TEXT)
    lookup(tmp_path / "v.txt", "ferry")
    (path,) = cache.glob(f"vectors/*.{part}")
    whole, written = path.read_bytes(), path.stat().st_mtime_ns
    lookup(tmp_path / "v.txt", "ferry")
    assert path.stat().st_mtime_ns == written
    path.write_bytes(whole[:-4])
    assert lookup(tmp_path / "v.txt", "ferry") == {"ferry": [0.5, 0.6]}
    assert path.read_bytes() == whole


@given(
    st.lists(st.text("aé\x85\xa0.'\"# ", min_size=1).map("w{}w".format), min_size=1, unique=True)
)
def test_any_words_are_read_back(tmp_path_factory, words):
    path = tmp_path_factory.mktemp("vectors") / "v.txt"
    path.write_bytes("".join(f"{word} {row} -1.5\n" for row, word in enumerate(words)).encode())
    found, matrix = read(path)
    assert (found, matrix.tolist()) == (words, [[row, -1.5] for row in range(len(words))])


def test_unknown_words_get_fixed_random_vectors_and_lower_coverage():
    vectors = WordVectors.from_words("toy", ["river", "<s>"], np.full((2, 3), 7.0))
    matrix = vectors_or_random(["River", "<s>", "zeppelin"], vectors)
    assert matrix[0].tolist() == [7, 7, 7]
    assert 7 not in matrix[1]
    assert (matrix[2] == vectors_or_random(["zeppelin"], vectors)[0]).all()
    vocabulary = Vocabulary()
    vocabulary.add_wrapped(["river", "river", "river", "zeppelin"])
    assert vocabulary.coverage(vectors) == "toy covers 75.0% of 4 tokens and 1 of 2 distinct words"


def test_spaces_that_align_columns_belong_to_no_word(inputs, tmp_path):
    (aligned := tmp_path / "v.vec").write_text("2  3\n   tax \t0.1 -0.2 0.3\npolice -0.4  0.5 0.6")
    for path in (inputs / "vectors-double-space.vec", aligned):
        words, matrix = read(path)
        assert words == ["tax", "police"]
        np.testing.assert_allclose(matrix, [[0.1, -0.2, 0.3], [-0.4, 0.5, 0.6]], 1e-6)


def test_other_formats_are_refused(cli, inputs, tmp_path):
    causes = {
        (inputs / "word2vec.bin").read_bytes(): "numbers, as text",
        b"\xba\x16\x4f\x2f\x0c\0\0\0": "as text",
        pickle.dumps({"tax": [0.1]}): "as text",
        b"tax 0.1, 0.2, 0.3\n": "only spaces between",
        TEXT.replace(b"\n", b"\r"): "on each line",
        b"0.1\t0.2\t0.3\n": "expected a word and",
    }
    for content, cause in causes.items():
        (tmp_path / "v.bin").write_bytes(content)
        assert cause in cli.error("embeddings", "lookup", "--vectors", tmp_path / "v.bin", "tax")


@pytest.mark.parametrize("part", ["matrix", "index", "words"])
def test_a_cache_with_a_block_overwritten_is_rebuilt(lookup, tmp_path, cache, part):
    (tmp_path / "v.txt").write_bytes(TEXT)
    lookup(tmp_path / "v.txt", "ferry")
    (path,) = cache.glob(f"vectors/*.{part}")
    whole = path.read_bytes()
    path.write_bytes(whole[:-8] + b"12345678")
    assert lookup(tmp_path / "v.txt", "ferry") == {"ferry": [0.5, 0.6]}
    assert path.read_bytes() == whole


def test_any_number_of_frequent_words_keeps_the_whole_table(monkeypatch):
    monkeypatch.setattr(bundled, "BLOCK_ROWS", 2)
    vectors = WordVectors.from_words("toy", list("abc"), np.eye(3))
    assert bundled.subset(vectors, [], 10**30).matrix.tolist() == np.eye(3).tolist()


def test_the_encoder_finds_named_vectors_in_the_data_folder(data, tests_folder, monkeypatch):
    (data / "vectors/sample.16d.txt").rename(data / f"vectors/{GLOVE_6B}.txt")
    monkeypatch.setenv("FRAMING_ARCT_DATA", str(data))
    encoder = SentenceEncoder.load(tests_folder / "formats/encoder-1.safetensors", GLOVE_6B)
    assert encoder.encode(["The tax zeppelin."])[0, 0] == pytest.approx(0.362997, abs=1e-5)
    assert (encoder.encode(["tax \ud83d"]) == encoder.encode(["tax \ufffd"])).all()


def test_an_argument_that_is_not_unicode_is_printed_as_an_escape(cli, sample_vectors):
    result = cli("embeddings", "lookup", "--vectors", sample_vectors, "caf\udce9")
    assert result.stdout == "caf\\udce9 (no vector)\n"
