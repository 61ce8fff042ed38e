"""How a run connects its settings, the coins, the model and early stopping."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from experiment_kit.engine import Engine, graphs
from experiment_kit.errors import InputError
from experiment_kit.runs.options import Options
from issue_framing import baselines, probe, training
from issue_framing.data.corpora import Example, bare
from issue_framing.experiments.catalogue import coin_setting, paper_settings
from issue_framing.experiments.source import FramingSource
from issue_framing.sampler import DOMAIN, Batch
from issue_framing.settings import Settings
from issue_framing.stopping import EarlyStopping
from tests.issue_framing.toy_run import FORUM, NEWS, SETTINGS, toy_inputs

ALL_TASKS = {"auxiliary_tasks": ("quality",), "adversarial_probability": 0.4}


def set_up(seed=1, batching="packed", **changes):
    settings = replace(SETTINGS, **changes)
    graphs.start(Engine(batching), seed)
    inputs, (for_weights, for_coins) = toy_inputs(settings), np.random.default_rng(seed).spawn(2)
    model = training.untrained_model(settings, inputs, for_weights, Engine(batching))
    return model, training.sampler_of(settings, inputs, for_coins)


def run(keep_weights=False, **changes):
    settings = replace(SETTINGS, **changes)
    return training.run(settings, toy_inputs(settings), 1, Engine(), keep_weights=keep_weights)


def flat(weights):
    return np.concatenate([each.ravel() for each in weights.values()])


def test_the_defaults_are_the_papers():
    papers = {"layers": 2, "hidden_size": 100, "learning_rate": 0.1, "weight_decay": 1e-7}
    papers |= {"batch_size": 128, "min_epochs": 80, "patience": 5, "reversal_scale": 1}
    papers |= {"main_probability": 0.5, "tune_vectors": False, "majority_of": "test"}
    assert {name: getattr(Settings(), name) for name in papers} == papers


def test_the_settings_shape_the_network():
    weights = set_up(layers=3, hidden_size=4, **ALL_TASKS)[0].weights()
    matrices = {name: each.shape for name, each in weights.items() if "bias" not in name}
    assert matrices == {
        **{f"lstm.{depth}.input": (16, 4 if depth else 6) for depth in range(3)},
        **{f"lstm.{depth}.hidden": (16, 4) for depth in range(3)},
        "heads.news.weight": (3, 4),
        "heads.quality.weight": (2, 4),
        "heads.domain.weight": (2, 4),
    }


@pytest.mark.parametrize("tuned", [False, True])
def test_weight_decay_shrinks_what_is_trained_after_every_update(tuned):
    model, sampler = set_up(weight_decay=0.1, tune_vectors=tuned, **ALL_TASKS)
    layer, vectors = model.weights()["heads.quality.weight"], model.encoder.words.values()
    for _ in range(3):
        model.train_on(Batch("news", sampler.tasks["news"][:4]))
    # Neither this layer nor a word of the forum gets a gradient from the news.
    word = toy_inputs(model.settings).words.index("think")
    np.testing.assert_allclose(model.weights()["heads.quality.weight"], layer * 0.9**3, rtol=1e-5)
    expected = vectors[word] * (0.9**3 if tuned else 1)
    np.testing.assert_allclose(model.encoder.words.values()[word], expected, rtol=1e-5)


@pytest.mark.parametrize(("scale", "is_clipped"), [(1.0, False), (1e4, True)])
def test_an_update_is_the_rate_times_the_gradient_clipped_at_five(scale, is_clipped):
    model, sampler = set_up(adversarial_probability=1.0, reversal_scale=scale, learning_rate=0.3)
    before = flat(model.weights())
    model.compute_gradients(next(sampler.epoch()))
    gradients = [each.grad_as_array().ravel() for each in model.collection.parameters_list()]
    norm = np.linalg.norm(np.concatenate(gradients))
    model.trainer.update()
    assert (norm > 5) == is_clipped
    step = np.linalg.norm(flat(model.weights()) - before)
    assert step == pytest.approx(0.3 * min(norm, 5), rel=1e-3)


def test_the_seed_decides_both_the_weights_and_the_coins():
    (first, coins), (same, same_coins), (other, other_coins) = map(set_up, (1, 1, 2))
    assert (flat(first.weights()) == flat(same.weights())).all()
    assert (flat(first.weights()) != flat(other.weights())).any()
    assert list(coins.epoch()) == list(same_coins.epoch()) != list(other_coins.epoch())


def test_the_adversary_tells_the_main_task_from_the_unlabelled_target():
    _, sampler = set_up(adversarial_probability=1.0, updates_per_epoch=3)
    domains, batches = toy_inputs().domains, list(sampler.epoch())
    assert [(task, len(examples)) for task, examples in batches] == [(DOMAIN, 8)] * 3
    for _, examples in batches:
        assert all(sentence in domains[domain] for sentence, domain in examples)


@pytest.mark.parametrize("batching", ["packed", "auto"])
def test_the_engine_chooses_the_batching_mode(batching):
    assert set_up(batching=batching)[0].encoder.batching == batching


def test_early_stopping_gets_its_settings_and_the_dev_micro_f(monkeypatch):
    seen, observe = [], EarlyStopping.observe

    def watching(self, score):
        assert (self.min_epochs, self.max_epochs, self.patience) == (3, 9, 2)
        seen.append(score)
        return observe(self, score)

    monkeypatch.setattr(EarlyStopping, "observe", watching)
    result = run(min_epochs=3, max_epochs=9, patience=2)
    assert seen == [epoch["dev_micro_f"] for epoch in result["history"]]
    assert seen != [epoch["dev_macro_f"] for epoch in result["history"]]
    assert seen[result["kept_epoch"] - 1] == result["dev"]["micro_f"] != result["test"]["micro_f"]


def test_the_weights_and_predictions_are_the_kept_epochs(monkeypatch):
    at_two = run(keep_weights=True, min_epochs=2, max_epochs=2)
    scores, observe = iter([0.1, 0.9, 0.2, 0.3]), EarlyStopping.observe
    monkeypatch.setattr(EarlyStopping, "observe", lambda self, _: observe(self, next(scores)))
    whole = run(keep_weights=True, min_epochs=1)
    assert (whole["kept_epoch"], whole["epochs"]) == (2, 4)
    assert (flat(whole["weights"]) == flat(at_two["weights"])).all()
    assert whole["probabilities"] == at_two["probabilities"]


def test_a_search_never_scores_the_test_set():
    result = run(dev_only=True)
    assert list(result["predictions"]) == ["dev"]
    assert not {"test", "weights"} & set(result)


@pytest.mark.parametrize("batching", ["packed", "auto"])
def test_an_epoch_records_each_tasks_loss_and_the_adversarys_accuracy(batching):
    def measured_alone(model, batch):
        sentences, gold = zip(*batch.examples, strict=True)
        probabilities, gold = model.probabilities(batch.task, sentences), np.ravel(gold)
        model.train_on(batch)
        loss = -np.log(probabilities[np.arange(len(gold)), gold]).mean()
        return batch.task, loss, np.mean(probabilities.argmax(axis=1) == gold)

    model, sampler = set_up(1, batching, updates_per_epoch=30, **ALL_TASKS)
    updates = [measured_alone(model, batch) for batch in sampler.epoch()]
    model, sampler = set_up(1, batching, updates_per_epoch=30, **ALL_TASKS)
    recorded = training.train_epoch(model, sampler.epoch())
    tasks = ("news", "quality", DOMAIN)
    losses = {task: fmean(loss for x, loss, _ in updates if x == task) for task in tasks}
    assert recorded["task_losses"] == pytest.approx(losses, abs=1e-5)
    assert recorded["loss"] == pytest.approx(fmean(loss for _, loss, _ in updates), abs=1e-5)
    accuracy = fmean(share for task, _, share in updates if task == DOMAIN)
    assert recorded["domain_accuracy"] == pytest.approx(accuracy)
    assert accuracy != 0.5


def test_a_task_that_was_never_chosen_has_no_loss():
    epoch = run(auxiliary_tasks=("quality",), main_probability=1.0)["history"][0]
    assert epoch["task_losses"] == {"news": epoch["loss"], "quality": None}
    assert epoch["domain_accuracy"] is None


def test_evaluation_in_several_batches_keeps_every_sentence(monkeypatch):
    model, _ = set_up()
    sentences = [each.sentence for each in toy_inputs().target.dev]
    whole = model.probabilities("news", sentences)
    monkeypatch.setattr("issue_framing.model.EVALUATION_BATCH", 5)
    np.testing.assert_allclose(model.probabilities("news", sentences), whole, atol=1e-6)


@pytest.mark.parametrize(("counted", "label"), [("test", 0), ("train", 2)])
def test_the_majority_is_counted_where_the_settings_say(counted, label):
    settings = Settings(model="majority", majority_of=counted)
    result = baselines.run(settings, toy_inputs(), 1, Engine())
    assert set(result["predictions"]["test"]) == {label}
    with pytest.raises(InputError, match="'dev' is none of test, train"):
        Settings(majority_of="dev")


@pytest.mark.parametrize("model", ["random", "forest"])
def test_a_baseline_follows_its_seed_and_predicts_only_training_labels(model):
    forum = replace(FORUM, labels=(*FORUM.labels, "new"), dev=(Example("tax", ("new",)),))
    first, same, other = (
        baselines.run(Settings(model=model), toy_inputs(forum=forum), seed, Engine())
        for seed in (1, 1, 2)
    )
    assert first["probabilities"] == same["probabilities"] != other["probabilities"]
    assert set(first["predictions"]["test"]) == {0, 1, 2}


def test_the_main_tasks_layer_labels_the_target():
    result = run(keep_weights=True, **ALL_TASKS)
    # Only the main task has three labels.
    assert [len(result["probabilities"][split][0]) for split in ("dev", "test")] == [3, 3]
    assert result["history"][result["kept_epoch"] - 1]["dev_macro_f"] == result["dev"]["macro_f"]


def test_the_first_weights_are_glorots_with_biases_of_zero():
    weights = set_up(hidden_size=60)[0].weights()
    assert not any(values.any() for name, values in weights.items() if name.endswith("bias"))
    for matrix in (values for values in weights.values() if values.ndim == 2):
        assert np.abs(matrix).max() == pytest.approx((6 / sum(matrix.shape)) ** 0.5, rel=0.03)


@pytest.mark.parametrize("model", ["majority", "forest"])
def test_a_baseline_learns_from_every_label_of_a_text(model):
    train = tuple(Example("tax", (first, "7")) for first in ("1", "5") * 10)
    inputs = toy_inputs(news=replace(NEWS, train=train))
    result = baselines.run(Settings(model=model, majority_of="train"), inputs, 1, Engine())
    assert set(result["predictions"]["test"]) == {2}


def test_the_forest_weights_words_by_their_rarity():
    train = (Example("the tax", ("1",)), Example("the law", ("5",)))
    forest = baselines.Forest(Settings(), toy_inputs(news=replace(NEWS, train=train)), 1)
    rare = 1 + np.log(3 / 2)  # scikit-learn's smoothed idf of law and of tax
    assert forest.weights()["idf"] == pytest.approx([rare, rare, 1])


def test_a_users_forest_keeps_words_whole_and_none_that_only_one_text_has():
    train = (Example("किताब tax 555-0100", ("1", "5")), Example("किताब , law", ("5",)))
    inputs = toy_inputs(news=replace(NEWS, train=train))
    terms = baselines.Forest(Settings(whole_words=True), inputs, 1).weights()["terms"]
    assert terms.tobytes().decode() == "किताब"


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize("adversarial", [0.0, 1.0])
def test_a_batch_in_several_graphs_makes_the_same_update(monkeypatch, batching, adversarial):
    def update():
        model, sampler = set_up(batching=batching, adversarial_probability=adversarial)
        sizes, encode = [], model.encoder.lstm.encode

        def counting(words, sentences, mode):
            sizes.append(sum(map(len, sentences)))
            return encode(words, sentences, mode)

        model.encoder.lstm.encode = counting
        return model.train_on(next(sampler.epoch())), flat(model.weights()), sizes

    measures, weights, [tokens] = update()
    monkeypatch.setattr("issue_framing.model.TOKENS_PER_GRAPH", 9)
    split_measures, split_weights, sizes = update()
    assert (sum(sizes), max(sizes) <= 9) == (tokens, True)
    assert split_measures == pytest.approx(measures, abs=1e-6)
    np.testing.assert_allclose(split_weights, weights, atol=1e-6)


def test_adams_first_step_moves_each_weight_by_the_rate():
    model, sampler = set_up(optimizer="adam", learning_rate=0.01, weight_decay=0.0)
    before = model.weights()["heads.news.weight"]
    model.train_on(next(sampler.epoch()))
    np.testing.assert_allclose(abs(model.weights()["heads.news.weight"] - before), 0.01, rtol=0.01)


def test_the_control_makes_as_many_updates_as_the_multitask_model_expects(monkeypatch):
    made, train_on = [], training.FramingModel.train_on
    monkeypatch.setattr(
        training.FramingModel, "train_on", lambda x, y: made.append(y) or train_on(x, y)
    )
    run(update_probability=0.3, updates_per_epoch=100, batch_size=2, min_epochs=4)
    assert len(made) == pytest.approx(120, abs=25)


def test_the_probe_changes_no_training_and_needs_unlabelled_texts():
    probed = run()
    plain = training.run(SETTINGS, replace(toy_inputs(), domains=([], [])), 1, Engine())
    assert (plain["domain_probe_accuracy"], probed["domain_probe_accuracy"] > 0.7) == (None, True)
    assert (plain["history"], plain["probabilities"]) == (
        probed["history"],
        probed["probabilities"],
    )


def test_the_probe_takes_equally_many_texts_and_is_not_fooled_by_fitting_noise():
    random = np.random.default_rng(0)
    samples = probe.equal_samples(
        [[(x,) for x in range(40)], [(x % 9,) for x in range(90)]], random
    )
    assert [len(set(each)) for each in samples] == [9, 9]
    source, target = random.normal(size=(2, 200, 100))
    assert probe.accuracy(source, target) == pytest.approx(0.5, abs=0.07)
    assert probe.accuracy(source, target + 1) == 1


def test_the_papers_coin_weights_are_the_main_tasks():
    named = paper_settings(has_news=True)
    assert (
        named["multitask"].main_probability == named["lstm-fewer-updates"].update_probability == 0.5
    )
    assert named["adversarial"].adversarial_probability == 0.7
    assert named["adversarial-no-reversal"] == replace(named["adversarial"], reversal_scale=0)
    assert coin_setting("multitask", 0.2) == {"main_probability": 0.2}
    assert coin_setting("lstm-fewer-updates", 0.2) == {"update_probability": 0.2}
    assert coin_setting("adversarial-no-reversal", 0.2) == {"adversarial_probability": 0.8}


def test_a_study_gives_the_adversary_both_domains_and_can_remove_the_overlap(sample):
    def encoded(name):
        inputs = study.run(paper_settings(has_news=False)[name]).inputs()
        assert inputs.domains[0] == [example.sentence for example in inputs.tasks["tweets"].train]
        return [" ".join(inputs.words[token] for token in each) for each in inputs.domains[1]]

    study = FramingSource(Options(sample))
    unlabelled, forum = study.corpora["unlabelled"].train, study.corpora["forum"]
    held_out = {bare(example.text) for example in forum.dev + forum.test}
    whole, without = encoded("adversarial"), encoded("adversarial-no-overlap")
    assert whole == [example.text for example in unlabelled]
    assert without == [text for text in whole if bare(text) not in held_out] != whole
