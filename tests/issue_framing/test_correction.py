import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import beta, hypergeom

from issue_framing.analysis.correction import corrected, reliance

SHARES = np.array([0.005, 0.02, 0.05, 0.1, 0.3, 0.5])


def estimate(gold, sampled, unsampled):
    return corrected(gold, sampled, unsampled, reliance(gold, sampled))


def test_the_estimate_is_that_of_ppi_python():
    number = np.arange(2000)[:, None]
    model = (number * 37 % 101 / 100) ** 3
    gold = (number * 53 % 97 / 97 < 0.05 + 0.8 * model).astype(float)
    [share] = estimate(gold[:200], model[:200], model[200:]).share
    # ppi_mean_pointestimate (0.2.3), given our λ times the unlabelled 0.9, and with its own λ.
    assert share == pytest.approx(0.24417377, abs=1e-8)
    assert share == pytest.approx(0.2441692, abs=1e-5)


def probabilities(kind, gold, random):
    noise = random.normal(size=gold.shape)
    return {
        "useless": expit(noise),
        "fair": expit(2 * (noise + 2 * gold) - 2 + logit(SHARES)),
        "overconfident": expit(6 * (noise + 2 * gold) - 4),
        "seldom misses": gold * (noise < 1.5),
        "seldom invents": np.maximum(gold, noise > 2),
    }[kind]


@pytest.mark.parametrize(("size", "texts"), [(100, 3000), (200, 3000), (200, 250)])
@pytest.mark.parametrize(
    "kind", ["useless", "fair", "overconfident", "seldom misses", "seldom invents"]
)
def test_intervals_cover_every_frame_and_beat_the_labels_alone(kind, size, texts):
    """The draws stand side by side as columns, which are estimated independently."""
    random, draws = np.random.default_rng(1), 1000
    gold = (random.random((texts, len(SHARES))) < SHARES).astype(float)
    model = probabilities(kind, gold, random)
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
    for truth, guess in zip(gold.T, probabilities(kind, gold, random).T, strict=True):
        _, low, high = corrected(truth[sample], guess[sample], guess[rest], np.ones(2000))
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
