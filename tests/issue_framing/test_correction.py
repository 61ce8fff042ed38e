import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, betabinom, hypergeom

from benchmarks.shares import LABELLED, differences, made_up_probabilities, simulate_articles
from issue_framing.applied.analysis.correction import Correction, Interval, difference, model_weight

SHARES = np.array([0.005, 0.02, 0.05, 0.1, 0.3, 0.5])


def estimate(gold, sampled, unsampled):
    return Correction(gold, sampled, unsampled, model_weight(gold, sampled)).share_in_file()


def test_the_estimate_is_that_of_ppi_python():
    number = np.arange(2000)[:, None]
    model = (number * 37 % 101 / 100) ** 3
    gold = (number * 53 % 97 / 97 < 0.05 + 0.8 * model).astype(float)
    [share] = estimate(gold[:200], model[:200], model[200:]).estimate
    # ppi_mean_pointestimate (0.2.3), given our λ times the unlabelled 0.9, and with its own λ.
    assert share == pytest.approx(0.24417377, abs=1e-8)
    assert share == pytest.approx(0.2441692, abs=1e-5)


@pytest.mark.parametrize(("size", "texts"), [(100, 3000), (200, 3000), (200, 250)])
@pytest.mark.parametrize(
    "kind", ["useless", "fair", "overconfident", "seldom misses", "seldom invents"]
)
def test_intervals_cover_every_frame_and_beat_the_labels_alone(kind, size, texts):
    """The draws stand side by side as columns, which are estimated independently."""
    random, draws = np.random.default_rng(1), 1000
    gold = (random.random((texts, len(SHARES))) < SHARES).astype(float)
    model = made_up_probabilities(kind, gold, random, SHARES)
    order = random.permuted(np.tile(np.arange(texts), (draws, 1)), axis=1).T
    widths = []
    for truth, guess in zip(gold.T, model.T, strict=True):
        sample, rest = order[:size], order[size:]
        _, low, high = estimate(truth[sample], guess[sample], guess[rest])
        assert np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= 0.94
        count = truth[sample].sum(axis=0)
        lowest = np.nan_to_num(beta.ppf(0.025, count, size - count + 1))
        clopper_pearson = beta.ppf(0.975, count + 1, size - count) - lowest
        widths.append([np.mean(high - low), np.mean(clopper_pearson)])
    ours, alone = np.mean(widths, axis=0)
    assert ours <= alone * (1 if kind == "useless" else 0.95)


@pytest.mark.parametrize("size", [3, 10, 30])
@pytest.mark.parametrize("kind", ["useless", "fair", "seldom misses", "seldom invents"])
def test_a_small_group_is_covered_even_if_the_others_trust_the_model(kind, size):
    random = np.random.default_rng(1)
    gold = (random.random((400, len(SHARES))) < SHARES).astype(float)
    order = random.permuted(np.tile(np.arange(400), (2000, 1)), axis=1).T
    sample, rest = order[:size], order[size:]
    for truth, guess in zip(
        gold.T, made_up_probabilities(kind, gold, random, SHARES).T, strict=True
    ):
        correction = Correction(truth[sample], guess[sample], guess[rest], np.ones(2000))
        _, low, high = correction.share_in_file()
        assert np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= 0.94


@pytest.mark.parametrize(
    ("size", "texts"), [(10, 500), (30, 500), (100, 1296), (200, 1296), (100, 110), (100, 101)]
)
def test_without_a_model_any_share_is_covered(size, texts):
    counts, totals = np.arange(size + 1), np.arange(texts + 1)[:, None]
    gold = (np.arange(size)[:, None] < counts).astype(float)
    _, low, high = estimate(gold, 0 * gold, np.zeros((texts - size, size + 1)))
    chances = np.exp(hypergeom.logpmf(counts, texts, totals, size))
    held = (low <= totals / texts) & (totals / texts <= high)
    assert (chances * held).sum(axis=1).min() >= 0.94


@given(
    st.lists(st.tuples(st.booleans(), st.floats(0, 1, allow_subnormal=False)), min_size=1),
    st.integers(1, 40),
)
def test_limits_hold_the_estimate_and_respect_what_is_known(rows, size):
    gold, model = np.array(rows, float).T[:, :, None]
    [[share], [low], [high]] = estimate(gold[:size], model[:size], model[size:])
    known, rest = gold[:size].sum(), len(model[size:])
    assert known / len(rows) <= low <= share <= high <= (known + rest) / len(rows)


def test_the_models_weight_is_the_slope_of_the_labels_kept_between_0_and_1():
    gold = np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0], [0, 1, 0.0]])
    sampled = np.array([[0, 0.4, 0], [0, 0.4, 0], [1, 0.6, 1], [1, 0.6, 1]])
    assert model_weight(gold, sampled) == pytest.approx([0.5, 1, 0])


def without_a_model(count, size, rest, stands_for=None):
    gold = (np.arange(size)[:, None] < count).astype(float)
    return Correction(gold, 0 * gold, np.zeros((rest, 1)), np.zeros(1), stands_for)


@pytest.mark.parametrize(("count", "size", "rest"), [(5, 100, 10_000), (30, 100, 200), (8, 40, 80)])
def test_without_a_model_the_limits_are_those_of_the_urn_and_of_the_beta(count, size, rest):
    correction, others = without_a_model(count, size, rest), size - count
    _, [low], [high] = correction.share_in_file()
    fewest = betabinom.ppf(0.025, rest, count, others + 0.85)
    most = betabinom.ppf(0.975, rest, count + 0.85, others)
    expected = (count + np.array([fewest, most])) / (size + rest)
    assert [low, high] == pytest.approx(expected, abs=6e-4)
    # Texts without a label tell nothing about the population unless there is a model.
    _, [low], [high] = correction.share_in_population()
    expected = [beta.ppf(0.025, count, others + 0.85), beta.ppf(0.975, count + 0.85, others)]
    assert [low, high] == pytest.approx(expected, abs=2e-3)


def test_a_file_that_is_labelled_whole_is_still_a_sample_of_the_population():
    correction = without_a_model(10, 200, 0)
    assert np.ravel(correction.share_in_file()).tolist() == [0.05] * 3
    expected = [0.05, beta.ppf(0.025, 10, 190.85), beta.ppf(0.975, 10.85, 190)]
    assert np.ravel(correction.share_in_population()) == pytest.approx(expected, abs=2e-4)


def test_a_difference_pairs_each_limit_with_the_others_opposite_one():
    first, second = (Interval(*np.array(x)) for x in ([0.5, 0.47, 0.55], [0.2, 0.08, 0.24]))
    assert difference(first, second) == pytest.approx((0.3, 0.3 - 0.05, 0.3 + 0.13))


def test_the_difference_and_its_interval_are_near_those_of_ppi_python():
    def group(base):
        number = np.arange(8000)[:, None]
        model = (number * 37 % 101 / 100) ** 3
        gold = (number * 53 % 97 / 97 < base + 0.7 * model).astype(float)
        return gold[:1000], model[:1000], model[1000:]

    groups = group(0.25), group(0.05)
    found = difference(
        *(Correction(*x, model_weight(*x[:2])).share_in_population() for x in groups)
    )
    # From each group's ppi_mean_ci (0.2.3), with the two variances added.
    assert np.ravel(found) == pytest.approx([0.20099, 0.16389, 0.23809], abs=1.5e-3)


@pytest.mark.parametrize("sizes", [[(100, 400), (100, 400)], [(30, 200), (200, 250)]])
@pytest.mark.parametrize(
    "kind", ["useless", "fair", "overconfident", "seldom misses", "seldom invents"]
)
def test_differences_cover_the_truth_when_the_texts_are_a_sample(kind, sizes):
    """Each of 2,000 draws makes new texts for both groups, and has a column of its own."""
    random = np.random.default_rng(1)
    for shares in ((0.01, 0.01), (0.005, 0.05), (0.3, 0.02), (0.5, 0.4)):
        groups = []
        for share, (size, texts) in zip(shares, sizes, strict=True):
            gold = (random.random((texts, 2000)) < share).astype(float)
            model = made_up_probabilities(kind, gold, random, np.mean(shares))
            groups.append((gold[:size], model[:size], model[size:]))
        weight = model_weight(*(np.vstack([each[part] for each in groups]) for part in (0, 1)))
        found = difference(*(Correction(*each, weight).share_in_population() for each in groups))
        truth = shares[0] - shares[1]
        assert np.mean((found.low <= truth) & (truth <= found.high)) >= 0.94
    # For common frames, the coverage is not bought with a much wider interval.
    assert np.mean(found.high - found.low) < 1.7 * 2 * 1.96 * found.estimate.std()


def test_weights_give_each_group_its_size():
    """Half of 20 texts have the frame and none of 180, with 10 labels from each."""
    correction = without_a_model(5, 20, 180, np.repeat([1.0, 17.0], 10))
    assert correction.share_in_file().estimate == pytest.approx([10 / 200])
    equal = without_a_model(5, 20, 180, np.full(20, 9.0)).share_in_file()
    assert np.ravel(equal) == pytest.approx(np.ravel(without_a_model(5, 20, 180).share_in_file()))


@pytest.mark.parametrize("kind", ["useless", "fair", "seldom misses", "seldom invents"])
@pytest.mark.parametrize("shares", [(0.02, 0.3, 0.6), (0.4, 0.01, 0.05), (0.01, 0.01, 0.01)])
def test_the_overall_share_is_covered_after_a_draw_by_groups(kind, shares):
    random, size, sizes = np.random.default_rng(1), 40, np.array([900, 150, 50])
    parts, count = [], 0
    for texts, share in zip(sizes, shares, strict=True):
        gold = (np.arange(texts) < round(share * texts)).astype(float)
        model = made_up_probabilities(kind, gold, random, 0.2)
        order = random.permuted(np.tile(np.arange(texts), (1000, 1)), axis=1).T
        parts.append((gold[order[:size]], model[order[:size]], model[order[size:]]))
        count += gold.sum()
    gold, sampled, unsampled = map(np.vstack, zip(*parts, strict=True))
    weights = np.repeat(sizes / size - 1, size)
    found = Correction(
        gold, sampled, unsampled, model_weight(gold, sampled), weights
    ).share_in_file()
    truth = count / sizes.sum()
    assert np.mean((found.low <= truth) & (truth <= found.high)) >= 0.94
    assert found.estimate.mean() == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("kind", ["useless", "fair", "seldom misses", "seldom invents"])
@pytest.mark.parametrize("shares", [(0.02, 0.5), (0.4, 0.01), (0.01, 0.01)])
def test_periods_are_compared_rightly_after_a_draw_by_outlets(kind, shares):
    """Each period has 450 texts from one outlet and 50 from another, with 30 labels from each."""
    random, sizes, periods = np.random.default_rng(1), np.array([450, 50]), []
    for factor in (1, 0.5):
        parts = []
        for texts, share in zip(sizes, shares, strict=True):
            gold = (random.random((texts, 1000)) < factor * share).astype(float)
            model = made_up_probabilities(kind, gold, random, 0.2)
            parts.append((gold[:30], model[:30], model[30:]))
        periods.append(list(map(np.vstack, zip(*parts, strict=True))))
    weight = model_weight(*(np.vstack([each[part] for each in periods]) for part in (0, 1)))
    weights = np.repeat(sizes / 30 - 1, 30)
    found = difference(*(Correction(*x, weight, weights).share_in_population() for x in periods))
    truth = 0.5 * np.average(shares, weights=sizes)
    assert np.mean((found.low <= truth) & (truth <= found.high)) >= 0.94
    assert found.estimate.mean() == pytest.approx(truth, abs=0.01)


def test_the_benchmark_of_differences_runs_without_ppi_python():
    result = CliRunner().invoke(differences, ["--draws", "20"], catch_exceptions=False)
    coverages = [float(line.split()[-4].rstrip("%")) for line in result.stdout.splitlines()[2:]]
    assert len(coverages) == 4 and min(coverages) >= 94


@pytest.mark.parametrize("labelled", LABELLED)
@pytest.mark.parametrize("truths", [(0.3, 0.3), (0.3, 0.05)])
def test_thirty_articles_a_group_are_covered_only_as_clusters(labelled, truths):
    found = simulate_articles(30, labelled, 1, truths, 500)
    assert found["difference, without"][0] < 0.9
    assert found["difference, with --cluster"][0] >= 0.93
    assert found["share, with --cluster"][0] >= 0.93
