import json
import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import _dynet as dy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embeddings.vectors.table import WordVectors
from experiment_kit.engine import Engine, graphs
from experiment_kit.errors import InputError
from experiment_kit.runs.options import Options
from issue_framing import training
from issue_framing.data.corpora import Corpus, Example
from issue_framing.data.inputs import Labelled, encode
from issue_framing.experiments.catalogue import COIN_WEIGHTS, with_chosen_coins
from issue_framing.experiments.source import FramingSource
from issue_framing.losses import cross_entropy
from issue_framing.metric import score
from issue_framing.model import FramingModel, initial_weights
from issue_framing.sampler import DOMAIN, Batch
from issue_framing.settings import Settings

EXAMPLES = [Labelled((0, 1, 2), (0,)), Labelled((3,), (1,)), Labelled((0, 1, 4, 4), (1,))]


def model_with(engine, **changes):
    graphs.start(engine, 1)
    settings, random = Settings(hidden_size=4, **changes), np.random.default_rng(0)
    weights = initial_weights(settings, 3, {"news": 2, DOMAIN: 2}, random)
    return FramingModel(settings, random.normal(size=(5, 3)), *weights, engine)


def gradients(model):
    return np.concatenate([x.grad_as_array().ravel() for x in model.collection.parameters_list()])


def test_compare_passes_in_both_modes(cli, reference):
    cases = cli.json("issue-framing", "compare", "--reference", reference)["cases"]
    assert [sum(mode in case["case"] for case in cases) for mode in ("(packed)", "(auto)")] == [
        16,
        16,
    ]


def test_compare_notices_a_mismatch_and_a_malformed_case(cli, reference, tmp_path):
    path = shutil.copytree(reference, tmp_path / "copy") / "framing/training.json"
    content = json.loads(path.read_text())
    content["cases"][2]["steps"][3]["loss"] += 0.001
    path.write_text(json.dumps(content))
    cases = cli.json("issue-framing", "compare", "--reference", tmp_path / "copy", status=1)[
        "cases"
    ]
    assert [case["case"] for case in cases if not case["passed"]] == [
        f"training: adversarial: losses ({mode})" for mode in ("packed", "auto")
    ]
    del content["cases"][1]["steps"]
    path.write_text(json.dumps(content))
    assert "training.json: malformed (no 'steps')" in cli.error(
        "issue-framing", "compare", "--reference", tmp_path / "copy"
    )


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize("scale", [1.0, 0.3])
def test_the_negated_loss_equals_flip_gradient(batching, scale):
    ours, flipped = (model_with(Engine(batching), reversal_scale=scale) for _ in range(2))
    sentences, gold = zip(*EXAMPLES, strict=True)

    def with_flip_gradient():
        hidden = dy.scale_gradient(dy.flip_gradient(flipped.encoder(sentences)), scale)
        return cross_entropy(flipped.heads[DOMAIN](hidden), gold)

    loss = ours.compute_gradients(Batch(DOMAIN, EXAMPLES)).loss
    assert loss == pytest.approx(graphs.backward(flipped.engine, with_flip_gradient))
    assert np.abs(ours.encoder.lstm.layers[0].input[3].grad_as_array()).max() > 1e-4
    np.testing.assert_allclose(gradients(ours), gradients(flipped), atol=1e-7)


def test_the_domain_layer_learns_while_the_lstm_works_against_it():
    def losses(scale):
        model = model_with(Engine(), reversal_scale=scale)
        return [model.train_on(Batch(DOMAIN, EXAMPLES)).loss for _ in range(30)]

    alone, opposed = losses(0.0), losses(1.0)
    assert alone[-1] < opposed[-1] < opposed[0] == alone[0]


@pytest.mark.parametrize("tuned", [False, True])
def test_word_vectors_change_only_if_tuned(tuned):
    model = model_with(Engine(), tune_vectors=tuned)
    before = model.encoder.words.table.as_array()
    model.train_on(Batch("news", EXAMPLES))
    assert (model.encoder.words.table.as_array() != before).any() == tuned


def test_the_coins_have_their_weights():
    settings = Settings(
        auxiliary_tasks=("a", "b"), main_probability=0.6, adversarial_probability=0.25, batch_size=8
    )
    tasks = {name: [Labelled((x,), (0,)) for x in range(20)] for name in ("news", "a", "b")}
    domains = [(x,) for x in range(4)], [(x,) for x in range(100, 200)]
    inputs = SimpleNamespace(
        tasks={x: SimpleNamespace(train=y) for x, y in tasks.items()}, domains=domains
    )
    sampler = training.sampler_of(settings, inputs, np.random.default_rng(0))
    epochs = [list(sampler.epoch()) for _ in range(600)]
    assert set(map(len, epochs)) == {2 * 3 + 1}
    batches = [batch for epoch in epochs for batch in epoch]
    shares = {task: n / len(batches) for task, n in Counter(x.task for x in batches).items()}
    assert shares == pytest.approx({DOMAIN: 0.25, "news": 0.45, "a": 0.15, "b": 0.15}, abs=0.02)
    for task, examples in batches:
        assert len(set(examples)) == len(examples) in ((6,) if task == DOMAIN else (8, 4))
        assert task != DOMAIN or all((x[0] >= 100) == domain for x, domain in examples)


@given(st.lists(st.tuples(st.sets(st.integers(0, 4), min_size=1), st.integers(0, 4)), min_size=1))
def test_micro_scores_are_the_share_of_gold_labels_that_were_predicted(rows):
    gold, predicted = zip(*rows, strict=True)
    scores, share = (
        score(gold, predicted, range(5)),
        sum(y in x for x, y in rows) / sum(map(len, gold)),
    )
    assert [scores[f"micro_{key}"] for key in "prf"] == pytest.approx([share] * 3)


def test_the_coin_is_chosen_by_mean_then_variance():
    scores = dict.fromkeys(COIN_WEIGHTS, (0.25, 0.25)) | {0.1: [0.25, 0.75], 0.2: [0.5, 0.5]}
    found = {
        f"multitask-coin{x}": [{"dev": {"macro_f": y}} for y in each] for x, each in scores.items()
    }
    for profile, cap, coin in (
        *(("standard", None, 0.2), ("quick", 200, 0.2)),
        *(("standard", 2, 0.5), ("quick", None, 0.5)),  # cut short, so the paper's
    ):
        chosen = with_chosen_coins(
            FramingSource(Options(chosen_profile=profile, max_epochs=cap)), found
        )
        assert chosen["multitask"].settings.main_probability == coin
        assert chosen["lstm-fewer-updates"].settings.update_probability == coin
        assert chosen["adversarial"].settings.adversarial_probability == 0.7


@pytest.mark.parametrize(("fold_case", "expected"), [(True, [1, 1, 0]), (False, [0, 1, 0])])
def test_capitals_and_unknown_words(fold_case, expected):
    corpus = Corpus(("1",), dev=(Example("Tax tax zeppelin", ("1",)),))
    vectors = WordVectors.from_words("toy", ["tax"], np.ones((1, 1)))
    assert encode({}, corpus, ((), ()), vectors, fold_case).matrix.ravel().tolist() == expected


def test_the_kept_epoch_is_scored_and_not_the_last(sample):
    inputs = FramingSource(Options(sample)).run(Settings(main_task="tweets")).inputs()
    settings = Settings(main_task="tweets", hidden_size=8, batch_size=8, min_epochs=3, patience=3)
    whole = training.run(settings, inputs, 1, Engine())

    def ending_at(epoch):
        return training.run(
            replace(settings, min_epochs=epoch, max_epochs=epoch), inputs, 1, Engine()
        )

    kept, last = ending_at(whole["kept_epoch"]), ending_at(whole["epochs"])
    assert whole["predictions"] == kept["predictions"] != last["predictions"]
    assert whole["dev"]["micro_f"] == max(x["dev_micro_f"] for x in whole["history"][2:])


def test_an_unknown_model_is_an_error():
    with pytest.raises(InputError, match="'LSTM' is none of lstm"):
        Settings(model="LSTM")
