"""An experiment trains on what its name says. These go through the commands, as users do."""

import json
import pickle

from arct_dynet.data.items import read_split
from arct_dynet.data.negation import correct_is_negated, unbalance
from experiment_kit.storage.data_folder import DataFolder


def first_loss(cli, program, name, data, out, *more):
    flags = ["--data", data, "--seeds", 1, "--max-epochs", 1, "--out", out]
    cli(program, "run", name, *flags, *more)
    [path] = (out / "runs").glob("*.json")
    return json.loads(path.read_text())["history"][0]["loss"]


def write_unbalanced_set(data, items):
    (data / "arct/train_negs.pkl").write_bytes(pickle.dumps([vars(item) for item in items]))


def test_the_unbalanced_experiments_train_on_their_own_sets(cli, data, tmp_path):
    def loss(name, folder):
        small = ["--size", 4, "--hidden-size", 4, "--no-transfer"]
        return first_loss(cli, "arct", name, data, tmp_path / folder, *small)

    items = read_split(DataFolder(data), "train")
    by_rule = unbalance(items)
    assert {x.label for x, y in zip(by_rule, correct_is_negated(by_rule), strict=True) if y} == {1}
    write_unbalanced_set(data, by_rule)
    assert loss("t100fwcompcN", "a") == loss("t100fwcompcNRule", "b") != loss("t100fwcompc", "c")


def test_original_case_gives_capitalised_words_no_vector(cli, data, tmp_path):
    def loss(folder, *more):
        more = ("--hidden-size", 4, *more)
        return first_loss(cli, "issue-framing", "lstm", data, tmp_path / folder, *more)

    assert loss("a", "--original-case") == loss("b", "--no-fold-case") != loss("c")
