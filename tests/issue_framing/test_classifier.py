import csv
import io
import pickle
import shutil

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from experiment_kit.errors import InputError
from issue_framing.applied.classifier.codebook import read_codebook
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.classifier.loading import load_model
from issue_framing.applied.classifier.texts import tokens_of
from issue_framing.applied.labels import split_labels

CODEBOOK = (
    "# Two frames\nMoney: tax, cost, money\nCrime: Talk of the police, of murder or of prison.\n"
)
LABELS = ["Crime", "Economic", "Legality", "Policy", "Political"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def posts(sample):
    return rows_of((sample / "posts.csv").read_text())


@pytest.fixture(scope="module")
def model(cli, sample, sample_vectors, tmp_path_factory):
    """Trained on a vector file that is then deleted."""
    folder = tmp_path_factory.mktemp("model")
    vectors, posts = shutil.copy(sample_vectors, folder / "vectors.txt"), sample / "posts.csv"
    flags = ("--auxiliary", posts, "--unlabelled", posts, "--size", 8, "--max-epochs", 4)
    result = cli(
        "issue-framing", "train", posts, "--vectors", vectors, "--out", folder / "m", *flags
    )
    vectors.unlink()
    for fact in (
        "covers",
        "Network, epoch 4",
    ):
        assert fact in result.stderr
    return folder / "m"


def test_predict_keeps_rows_and_columns(cli, model, inputs):
    rows = rows_of(cli("issue-framing", "predict", model, inputs / "posts-excel.csv").stdout)
    added = [*(f"p_{x}" for x in LABELS), "trained_on"]
    assert list(rows[0]) == ["Text", "Frame", "Post ID", "prediction", *added]
    assert [row["Post ID"] for row in rows] == ["007", "008", "009", "010"]
    assert [row["prediction"] for row in rows[:3]] == ["Economic", "Legality", ""]
    assert (rows[2]["Text"], rows[3]["Text"][:5]) == ("NA", "'=1+1")
    assert sum(float(rows[0][f"p_{x}"]) for x in LABELS) == pytest.approx(1, abs=1e-5)


def test_unreadable_texts_keep_their_rows_and_a_threshold_abstains(cli, model):
    text = "The police made an arrest.\n\nqwzx\n...\nthe\n"
    rows = cli.json("issue-framing", "predict", model, "-", "--threshold", 0.8, stdin=text)
    assert [row["prediction"] for row in rows] == ["Crime", None, None, None, None]
    assert [row["p_Crime"] is None for row in rows] == [False, True, True, True, False]


def test_a_prediction_does_not_depend_on_its_neighbours(posts, tests_folder):
    model, texts = (
        load_model(tests_folder / "formats/framing-model-1.safetensors"),
        [x["text"] for x in posts],
    )
    assert set(model.members) == {"seeds", "linear", "network"}
    alone = [model.probabilities([text])[0] for text in texts]
    np.testing.assert_allclose(model.probabilities(texts[::-1])[::-1], alone, atol=1e-12)


def test_a_model_knows_the_texts_that_it_was_trained_on(model, posts, tests_folder):
    texts = [f" {posts[0]['text'].upper()} https://example.org", "A text of another kind.", ""]
    assert load_model(model).trained_on(texts).tolist() == [True, False, False]
    assert all(load_model(model).trained_on(post["text"] for post in posts))
    older = load_model(tests_folder / "formats/framing-model-1.safetensors")
    assert older.trained_on(texts).tolist() == [False] * 3


def test_words_unseen_in_training_count(sample_vectors):
    texts, labels = ["the tax", "more money", "the prison", "more police"], [7, 7, 10, 10]
    estimator = FrameClassifier(sample_vectors).fit(texts, labels)
    assert estimator.predict(["economy", "murder"]).tolist() == [7, 10]
    assert estimator.predict_proba(["", None]).tolist() == [[0.5, 0.5]] * 2


def test_evaluate(cli, model, tmp_path):
    (tmp_path / "t.csv").write_text(
        "text,label\npolice murder,crime\ntax money,Crime\nqwzx,Economic\n"
    )
    scores = cli.json("issue-framing", "evaluate", model, tmp_path / "t.csv", "--out", tmp_path)
    assert scores["per_class"]["Crime"] == {
        "p": 1,
        "r": 0.5,
        "f": pytest.approx(2 / 3),
        "support": 2,
    }
    assert (scores["confusion"], scores["without_prediction"]) == ([[1, 1], [0, 0]], 1)
    assert scores["micro_f"] == pytest.approx(1 / 3)
    assert (tmp_path / "t-confusion.png").read_bytes()[1:4] == b"PNG"


def test_a_codebook_is_enough_and_shows_its_words(cli, sample, tmp_path):
    (tmp_path / "book.txt").write_text(CODEBOOK)
    flags = ("--codebook", tmp_path / "book.txt", "--unlabelled", sample / "posts.csv")
    cli("issue-framing", "train", *flags, "--profile", "sample", "--out", tmp_path / "m")
    text = "There was a murder and the police came.\nThe tax will cost us.\n"
    rows = cli.json("issue-framing", "predict", tmp_path / "m", "-", stdin=text)
    found = [(row["prediction"], set(row["evidence"].split(", "))) for row in rows]
    assert found == [("Crime", {"murder", "police"}), ("Money", {"tax", "cost"})]


def test_codebook_files(tmp_path):
    (tmp_path / "book.txt").write_text(CODEBOOK)
    (tmp_path / "book.csv").write_text(
        'Frame,Keywords\nMoney,"tax, cost, money"\nCrime,Talk police murder prison\n'
    )
    expected = {"Money": ["tax", "cost", "money"], "Crime": ["Talk", "police", "murder", "prison"]}
    assert read_codebook(tmp_path / "book.txt") == read_codebook(tmp_path / "book.csv") == expected
    assert len(read_codebook("policy-frames")) == 14
    chosen = read_codebook("policy-frames", ["morality", "Crime"])
    assert list(chosen) == ["Morality", "Crime and punishment"]
    for content, cause in (
        ("A: a\nB\n", "line 2: expected"),
        ("A: a\nA: b\n", "twice"),
        ("A: a\n", "two frames"),
    ):
        (tmp_path / "book.txt").write_text(content)
        with pytest.raises(InputError, match=cause):
            read_codebook(tmp_path / "book.txt")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["A; B", "a | B", "A", ""], [("A", "B"), ("A", "B"), ("A",), ()]),
        (["A, B", "A", "B"], [("A", "B"), ("A",), ("B",)]),
        (["Law, order and courts", "B"], [("Law, order and courts",), ("B",)]),
        (["Law, order", "Law"], [("Law, order",), ("Law",)]),
        (["[Covid-19]", "[-1]", "'+pro"], [("[Covid-19]",), ("-1",), ("+pro",)]),
        (["1,13", "5.0"], [("1", "13"), ("5",)]),
        (["['A', 'B']", "[1, 2]"], [("A", "B"), ("1", "2")]),
    ],
)
def test_labels_as_people_write_them(cells, expected):
    assert split_labels(cells) == expected


def test_summarize_by_group_and_by_month(cli, tmp_path):
    (tmp_path / "p.csv").write_text(
        "Wave,Date,prediction\nw10 2020,13/01/2024,A\nw2 2020,02/01/2024,B\n"
        "w2 2020,02/03/2024,A\nw2 2020,03/03/2024,\n"
    )

    def summary(by):
        found = cli.json(
            "issue-framing", "summarize", tmp_path / "p.csv", "--by", by, "--out", tmp_path
        )
        return [(x["group"], x["rows"], x["shares"]["A"]) for x in found["groups"]]

    assert summary("wave") == [("w2 2020", 3, 0.5), ("w10 2020", 1, 1)]
    assert summary("Date") == [("2024-01", 2, 0.5), ("2024-03", 2, 1)]
    assert (tmp_path / "p-by-Date.png").read_bytes()[1:4] == b"PNG"
    (tmp_path / "p.csv").write_text("Date,prediction\n01/02/2024,A\n")
    assert "--day-first" in cli.error(
        "issue-framing", "summarize", tmp_path / "p.csv", "--by", "Date"
    )


def test_bad_input(cli, model, tmp_path):
    file, train = tmp_path / "t.csv", ("issue-framing", "train", "--profile", "sample")
    file.write_text("text,label\nthe tax,A\nthe cost,A\n")
    assert "texts of two labels" in cli.error(*train, file, "--out", tmp_path / "m")
    assert "also an input" in cli.error(*train, file, "--out", file)
    assert "also an input" in cli.error("issue-framing", "predict", model, file, "--out", file)
    assert "no framing model file" in cli.error("issue-framing", "predict", file, file)
    assert "--codebook and --unlabelled" in cli.error(*train, "--out", tmp_path / "m")


def test_scikit_learn_drives_the_estimator(posts, sample_vectors):
    texts, labels = [x["text"] for x in posts], [x["frame"].split(";")[0] for x in posts]
    estimator = clone(FrameClassifier(sample_vectors))
    assert cross_val_score(estimator, texts, labels, cv=3, scoring="f1_macro").mean() > 0.7
    search = GridSearchCV(estimator, {"frequent_words": [0, 1000]}, cv=2, scoring="neg_log_loss")
    best = pickle.loads(pickle.dumps(search.fit(texts, labels).best_estimator_))
    assert best.classes_.tolist() == LABELS
    assert best.score(texts, [post["frame"].split("; ") for post in posts]) > 0.9


def test_the_estimator_learns_from_a_codebook_alone(posts, sample_vectors):
    estimator = FrameClassifier(sample_vectors, {"Money": ["tax"], "Crime": "police, prison"})
    estimator.fit([post["text"] for post in posts])
    assert estimator.predict(["the economy", "a murder"]).tolist() == ["Money", "Crime"]


def test_the_network_learns_word_order(sample_vectors):
    fillers = ["the", "a", "town", "is", "and", "of", "more", "for"]
    random, texts, labels = np.random.default_rng(0), [], []
    for number in range(300):
        pair = ["tax", "court"][:: 1 if number % 2 else -1]
        texts.append(" ".join([*random.choice(fillers, 2), *pair, *random.choice(fillers, 2)]))
        labels.append(number % 2)
    estimator = FrameClassifier(sample_vectors, size=16, max_epochs=8).fit(
        texts[:250], labels[:250]
    )
    assert estimator.score(texts[250:], labels[250:]) > 0.9


def test_the_spacy_component_sets_cats_and_is_saved_whole(model, tmp_path):
    import spacy

    pipeline, copy = spacy.blank("en"), shutil.copy(model, tmp_path / "m")
    pipeline.add_pipe("issue_framing", config={"model": str(copy)})
    pipeline.to_disk(tmp_path / "pipeline")
    copy.unlink()
    crime, empty = spacy.load(tmp_path / "pipeline").pipe(["The police made an arrest.", ""])
    assert (max(crime.cats, key=crime.cats.get), list(crime.cats), empty.cats) == (
        "Crime",
        LABELS,
        {},
    )


@pytest.mark.parametrize(("column", "group"), [("candidate_id", "45355"), ("createdAt", "2024-03")])
def test_a_number_is_a_date_only_in_a_column_named_so(cli, tmp_path, column, group):
    (path := tmp_path / "p.csv").write_text(f"{column},prediction\n45355,A\n")
    found = cli.json("issue-framing", "summarize", path, "--by", column, "--out", tmp_path)
    assert [each["group"] for each in found["groups"]] == [group]


def test_one_column_keeps_its_gaps_and_the_newest_prediction_is_summarized(cli, model, tmp_path):
    (tmp_path / "t.csv").write_text("text\npolice murder\n\ntax money\n\n")
    rows = cli.json("issue-framing", "predict", model, tmp_path / "t.csv")
    assert [row["prediction"] for row in rows] == ["Crime", None, "Economic"]
    (tmp_path / "t.csv").write_text("text,group,prediction\npolice murder,a,Stale\n")
    cli("issue-framing", "predict", model, tmp_path / "t.csv", "--out", tmp_path / "new.csv")
    found = cli.json(
        "issue-framing", "summarize", tmp_path / "new.csv", "--by", "group", "--out", tmp_path
    )
    assert found["groups"][0]["shares"] == {"Crime": 1}


@pytest.mark.parametrize("matrix", [np.eye(2), [[1, 0], [0, 1]], sparse.eye(2).tocsr()])
def test_an_indicator_matrix_is_never_taken_for_labels(sample_vectors, matrix):
    texts = ["the tax", "the prison"]
    with pytest.raises(ValueError, match="indicator matrix"):
        FrameClassifier(sample_vectors).fit(texts, matrix)
    with pytest.raises(ValueError, match="indicator matrix"):
        FrameClassifier(sample_vectors).fit(texts, [1, 0]).score(texts, matrix)


def test_numbers_and_strings_as_labels_stay_as_they_are(sample_vectors, tmp_path):
    texts, labels = ["the tax", "the prison", "the vote", "the court"], [10, "Crime", 2, "5.0"]
    FrameClassifier(sample_vectors).fit(texts, labels).save(tmp_path / "m")
    estimator = FrameClassifier.load(tmp_path / "m")
    assert estimator.classes_.tolist() == [2, 10, "5.0", "Crime"]
    assert (estimator.predict(texts).tolist(), estimator.score(texts, labels)) == (labels, 1)


def test_the_estimator_splits_a_cell_as_the_command_line_does(posts, sample_vectors):
    texts, cells = [x["text"] for x in posts], [x["frame"] for x in posts]
    lists = [cell.split("; ") for cell in cells]
    first, second = (FrameClassifier(sample_vectors).fit(texts, y) for y in (cells, lists))
    assert first.classes_.tolist() == LABELS
    np.testing.assert_array_equal(first.predict_proba(texts), second.predict_proba(texts))
    assert first.score(texts, cells) == first.score(texts, lists) > 0.9


@pytest.mark.parametrize("codebook", ["policy-frames", {1: ["tax", "cost"], 7: "police, prison"}])
def test_a_loaded_estimator_has_its_parameters(posts, sample_vectors, tmp_path, codebook):
    estimator = FrameClassifier(str(sample_vectors), codebook, 0, 5, 900, random_state=3)
    estimator.fit([post["text"] for post in posts]).save(tmp_path / "m")
    loaded, book = FrameClassifier.load(tmp_path / "m"), estimator.model_.training["codebook"]
    expected = estimator.get_params() | {"vectors": sample_vectors.name, "codebook": book}
    assert loaded.get_params() == expected
    again = clone(loaded).set_params(vectors=sample_vectors).fit([post["text"] for post in posts])
    assert again.model_.training["codebook"] == book


def test_an_estimator_from_an_older_file_has_its_codebook(tests_folder):
    estimator = FrameClassifier.load(tests_folder / "formats/framing-model-1.safetensors")
    assert list(estimator.get_params()["codebook"]) == ["Money", "Crime"]


def test_too_many_labels_are_refused_at_once(cli, sample_vectors, tmp_path):
    texts, labels = ["the tax"] * 9000, [f"L{number % 3000}" for number in range(9000)]
    with pytest.raises(InputError, match="3,000 labels; the limit is 500"):
        FrameClassifier(sample_vectors).fit(texts, labels)
    (file := tmp_path / "t.csv").write_text("text,label\n" + "".join(f"tax,{x}\n" for x in labels))
    said = cli.error("issue-framing", "train", file, "--profile", "sample", "--out", tmp_path / "m")
    assert "t.csv: 3,000 labels; the limit is 500" in said


def test_many_labels_get_fewer_terms_so_that_memory_stays_in_bounds(sample_vectors, monkeypatch):
    monkeypatch.setattr("issue_framing.applied.classifier.members.MAX_TERM_WEIGHTS", 600)
    texts = [f"tax word{number} word{number + 1}" for number in range(90)]
    model = FrameClassifier(sample_vectors).fit(texts, np.arange(90) % 30).model_
    assert model.members["linear"].arrays["weight"].shape == (30, 600 // 30 + 16)


def test_describe_tells_what_a_model_learnt_from(cli, model, tests_folder):
    facts = cli.json("issue-framing", "describe", model)
    assert (facts["labels"], facts["examples"], facts["auxiliary"]) == (LABELS, 60, [60])
    assert facts["versions"]["numpy"] == np.__version__
    assert "It learnt from 60 labelled texts (Policy 15; " in facts["methods"]
    assert f"micro-F was {facts['dev']['micro_f']:.3f}" in facts["methods"]
    older = cli("issue-framing", "describe", tests_folder / "formats/framing-model-1.safetensors")
    for fact in ("2 frames (Money; Crime)", "no software versions", "Money: tax", "Cite: Hartmann"):
        assert fact in " ".join(older.stdout.split())


def test_the_estimator_skips_missing_labels_and_keeps_numbers(sample_vectors, tmp_path):
    texts, labels = (
        ["the tax", "the prison", "the town", "a town"],
        [np.int64(7), {10}, None, np.nan],
    )
    FrameClassifier(sample_vectors).fit(texts, labels).save(tmp_path / "m")
    assert FrameClassifier.load(tmp_path / "m").classes_.tolist() == [7, 10]
    with pytest.raises(ValueError, match="indicator matrix"):
        FrameClassifier(sample_vectors).fit(texts, np.eye(4))
    with pytest.raises(InputError, match="no word of these texts"):
        FrameClassifier(sample_vectors).fit(["налог.", "тюрьма."], [0, 1])


def test_spacy_takes_the_papers_model(cli, tmp_path):
    import spacy

    path, text = tmp_path / "m", "The police came."
    flags = ("--profile", "sample", "--seeds", 1, "--out", tmp_path / "runs", "--save", path)
    cli("issue-framing", "run", "forest", *flags)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("issue_framing", config={"model": str(path)})
    copy = spacy.blank("en")
    copy.add_pipe("issue_framing")
    cats = copy.from_bytes(pipeline.to_bytes())(text).cats
    (row,) = cli.json("issue-framing", "predict", path, "-", stdin=text)
    expected = {name[2:]: value for name, value in row.items() if name.startswith("p_")}
    assert len(cats) > 1 and cats == pytest.approx(expected, abs=1e-6)
    flags = ("--sentence-encoder", "tiny")
    assert "uses no sentence encoder" in cli.error("issue-framing", "predict", path, "-", *flags)


def test_a_label_that_only_the_dev_set_has_counts_as_missed(cli, sample_vectors, tmp_path):
    (tmp_path / "t.csv").write_text("text,label\ntax,A\nmoney,A\nprison,B\npolice,B\ncost,A\n")
    (tmp_path / "dev.csv").write_text("text,label\nCost,A\nmurder,B\njobs,A\ncourt,C\n")
    flags = ("--dev", tmp_path / "dev.csv", "--vectors", sample_vectors, "--out", tmp_path / "m")
    trained = cli.json("issue-framing", "train", tmp_path / "t.csv", *flags)
    assert (trained["labels"], trained["dev"]["micro_f"]) == (["A", "B"], 0.75)
    assert trained["examples"] == 4  # the dev text is no longer among them


@pytest.mark.parametrize(
    "flags",
    [
        ("--frame", "Crime"),
        ("--auxiliary-label-column", "x"),
        ("--unlabelled", "x.csv", "--size", 0),
        ("--frequent-words", 5, "--sentence-encoder", "tiny"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(cli, sample, tmp_path, flags):
    said = cli.error(
        "issue-framing", "train", sample / "posts.csv", *flags, "--out", tmp_path / "m"
    )
    assert f"{flags[0]} has no effect" in said


def test_the_classes_are_the_labels_of_y_and_not_the_codebooks(posts, sample_vectors, tmp_path):
    codebook = {"Economic matters": "tax, cost", "Crime and punishment": "police, prison"}
    pairs = [(x["text"], x["frame"].lower()) for x in posts if x["frame"] in LABELS[:2]]
    texts, y = map(list, zip(*pairs, strict=True))
    estimator = FrameClassifier(sample_vectors, codebook)
    estimator.fit(texts, y).save(tmp_path / "m")
    for each in (estimator, FrameClassifier.load(tmp_path / "m")):
        assert each.classes_.tolist() == ["crime", "economic"]
        assert (each.predict(texts).tolist(), each.score(texts, y)) == (y, 1)
    assert cross_val_predict(estimator, texts, y, cv=2).tolist() == y
    shares = cross_val_predict(estimator, texts, y, cv=2, method="predict_proba")
    assert estimator.classes_[shares.argmax(axis=1)].tolist() == y
    with pytest.raises(InputError, match="'0' is not in the codebook"):
        estimator.fit(texts[:2], [0, 1])


def test_each_character_of_an_unspaced_script_is_a_token(fake_transformers, inputs):
    train = rows_of((inputs / "unspaced/train.csv").read_text())
    assert tokens_of("Tax 预算です。ภาษี") == ["Tax", *"预算です。ภาษี"]
    estimator = FrameClassifier(sentence_encoder="tiny")
    estimator.fit(*zip(*map(dict.values, train), strict=True))
    assert train[0]["text"] in fake_transformers.texts  # the encoder reads it as it was written
    assert {"预", "算"} < set(estimator.model_.members["linear"].terms)


def test_a_text_that_came_back_from_a_sheet_is_the_same_text(sample_vectors):
    model = FrameClassifier(sample_vectors).fit(["'@me the tax", "'-prison"], [0, 1]).model_
    assert model.trained_on(["@me the tax", "-prison", "prison"]).tolist() == [True, True, False]
