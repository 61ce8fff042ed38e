"""Labels correct a codebook, and take nothing from it."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer

from embeddings.options import word_vectors
from issue_framing.applied.classifier.description import describe
from issue_framing.applied.classifier.estimator import FrameClassifier
from issue_framing.applied.classifier.fitting import fit_classifier
from issue_framing.applied.classifier.inputs import ClassifierSettings, Post, TrainingData
from issue_framing.applied.classifier.loading import load_model
from issue_framing.applied.classifier.members import Regression
from issue_framing.applied.classifier.texts import read_texts
from tests.issue_framing.answers import predictions

WORDS = {
    "Money": ["tax", "cost", "money", "price"],
    "Crime": ["police", "prison", "murder", "arrest"],
    "Law": ["court", "judge", "rights", "constitution"],
}
CODEBOOK = {frame: words[:2] for frame, words in WORDS.items()}
FILLERS = ["the", "rain", "and", "town", "bees"]


@pytest.fixture(scope="module")
def vectors(sample_vectors):
    return word_vectors(sample_vectors)


@pytest.fixture(scope="module")
def posts():
    random = np.random.default_rng(0)
    return [
        Post([*map(str, random.choice(WORDS[frame], 2)), str(random.choice(FILLERS))], (frame,))
        for frame in list(WORDS) * 30
    ]


@pytest.fixture(scope="module")
def train(vectors, posts):
    def train(labelled, codebook=CODEBOOK, multi_label=False, codebook_model=None, dev=None):
        data = TrainingData(labelled, dev, (), [post.tokens for post in posts], codebook)
        settings = ClassifierSettings(size=0, multi_label=multi_label)
        return fit_classifier(data, vectors, settings, codebook_model)

    return train


def predicted(model, posts):
    return predictions(model, [" ".join(post.tokens) for post in posts])


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_frame_without_an_example_is_still_predicted(train, posts, multi_label):
    def found(model):
        return predicted(model, posts[2::3]).count("Law")

    labelled = [post for post in posts if post.labels != ("Law",)] * 5
    assert found(train(labelled, multi_label=multi_label)) >= 20


def test_labels_of_a_single_frame_do_no_harm(train, posts):
    def right(model):
        return sum(x in y.labels for x, y in zip(predicted(model, posts), posts, strict=True))

    assert right(train(posts[:15:3])) >= right(train([])) > 80


def test_a_frame_that_dominates_is_predicted_as_often_as_it_occurs(vectors, posts):
    skewed = posts[::3] * 4 + [post for post in posts[:45] if post.labels != ("Money",)]
    random = np.random.default_rng(1)
    texts = [[*post.tokens, *random.choice(FILLERS, 3).tolist()] for post in skewed]
    data = TrainingData(unlabelled=texts, codebook=CODEBOOK)
    model = fit_classifier(data, vectors, ClassifierSettings(size=0))
    assert len({*model.members["seeds"].arrays["mean"]}) == 1
    assert predictions(model, map(" ".join, texts)).count("Money") == pytest.approx(120, abs=3)


def test_labels_correct_a_mistake_of_the_codebook(train, posts):
    swapped = CODEBOOK | {"Money": CODEBOOK["Law"], "Law": CODEBOOK["Money"]}
    assert predictions(train([], swapped), ["court", "tax", "police"]) == ["Money", "Law", "Crime"]
    assert predictions(train(posts, swapped), ["court", "tax", "police"]) == [
        "Law",
        "Money",
        "Crime",
    ]


def test_labels_bring_a_seedless_other_down_to_its_true_share(train, posts):
    codebook = {"Money": ["tax"], "Crime": ["prison"], "Law": ["judge"], "Other": []}
    assert predicted(train([], codebook), posts).count("Other") > 15
    assert predicted(train(posts[:20], codebook), posts).count("Other") == 0


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_fit_is_the_mode_of_the_stated_posterior(train, posts, multi_label):
    """There, each parameter's step from its prior is its variance times the data's gradient."""
    labelled = [Post(x.tokens, y.labels) for x, y in zip(posts[:12], posts[:8] * 2, strict=False)]
    alone = train([], multi_label=multi_label)
    model = train(labelled, multi_label=multi_label, dev=posts[-1:])
    texts = read_texts([post.tokens for post in labelled], model.vectors)
    scores, regression = model.scores(texts), model.members["linear"]
    scale = model.weights["seeds"] / alone.weights["seeds"]
    np.testing.assert_allclose(scores, scale * alone.scores(texts) + regression.scores(texts))
    targets = np.array([[frame in post.labels for frame in CODEBOOK] for post in labelled])
    missed = targets - (expit(scores) if multi_label else softmax(scores, axis=1))
    if not multi_label:
        weights = targets @ (1 + targets.sum(axis=0)) ** -0.5
        missed *= weights[:, None] / weights.mean()
    features = regression.features(texts).toarray()
    np.testing.assert_allclose(regression.arrays["weight"], 10 * missed.T @ features, atol=0.02)
    np.testing.assert_allclose(regression.arrays["bias"], missed.sum(axis=0), atol=0.02)
    expected = (1 if multi_label else 2) + 0.25 * np.sum(missed * alone.scores(texts))
    assert scale == pytest.approx(expected, abs=0.02)


def test_the_tf_idf_is_that_of_scikit_learn(vectors, posts):
    tokens = [post.tokens for post in posts]
    regression = Regression.untrained(texts := read_texts(tokens, vectors), 3, ())
    theirs = TfidfVectorizer(analyzer=list, vocabulary=regression.terms, sublinear_tf=True)
    ours = regression.features(texts)[:, : len(regression.terms)]
    np.testing.assert_allclose(ours.toarray(), theirs.fit_transform(tokens).toarray())


def test_a_codebook_that_is_fitted_once_gives_the_same_model(train, posts, tmp_path):
    train(posts[:20], codebook_model=train([])).save(tmp_path / "m")
    texts = [" ".join(post.tokens) for post in posts]
    found = load_model(tmp_path / "m").probabilities(texts)
    np.testing.assert_allclose(found, train(posts[:20]).probabilities(texts), atol=1e-9)


def test_rows_without_a_label_serve_as_unlabelled_texts(cli, posts, sample_vectors, tmp_path):
    texts = [" ".join(post.tokens) for post in posts]
    labels = [post.labels[0] for post in posts[:6]] + [""] * 84
    rows = "".join(f"{text},{label}\n" for text, label in zip(texts, labels, strict=True))
    (tmp_path / "t.csv").write_text(f"text,label\n{rows}")
    (tmp_path / "book.txt").write_text("Money: tax, cost\nCrime: police\nLaw: court\n")
    flags = ("--codebook", tmp_path / "book.txt", "--profile", "sample", "--out", tmp_path / "m")
    trained = cli.json("issue-framing", "train", tmp_path / "t.csv", *flags)
    fitted = FrameClassifier(sample_vectors, tmp_path / "book.txt").fit(texts, labels)
    for facts in (trained, fitted.model_.training):
        assert (facts["examples"], facts["unlabelled"]) == (6, 84)


def test_a_word_of_unlabelled_texts_alone_is_not_known(vectors, posts):
    unlabelled = [*(post.tokens for post in posts), ["qwzx"], ["qwzx", "xylq"]]
    data = TrainingData([Post(["xylq", "tax"], ("Money",))], None, (), unlabelled, CODEBOOK)
    probabilities = fit_classifier(data, vectors, ClassifierSettings(size=0)).probabilities(
        ["qwzx", "xylq"]
    )
    assert np.isnan(probabilities[:, 0]).tolist() == [True, False]


def test_describe_cites_only_what_the_model_used(train, posts):
    facts = describe(train(posts[:20]))
    assert "fitted on top of the codebook" in facts["methods"]
    assert "optimistic" not in facts["methods"]
    assert [x.split()[0] for x in facts["cite"]] == ["Hartmann,", "The", "Pedregosa"]
    cited = describe(train([], multi_label=True))["cite"]
    assert [x.split()[0] for x in cited] == ["Hartmann,", "The"]
