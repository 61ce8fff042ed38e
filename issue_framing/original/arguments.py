"""The authors' flags. They need argparse, since click has no option that takes a list."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click

from experiment_kit.cli.commands import POSITIVE, Number
from experiment_kit.errors import InputError, log
from issue_framing.settings import Settings

WITHOUT_EFFECT = {
    "model_dir": "no model is saved, but the same seed trains the same model again",
    "mem": "DyNet's memory grows as needed",
    "update_rnn": "the LSTM is always trained, as in the original",
    "share_vocabs": "all tasks share one vocabulary",
    "retrain": "it crashes the original, and every call here trains from scratch",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{self.prog}: {message}")


def _as(kind: click.ParamType) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return kind(text)
        except click.BadParameter as error:
            raise argparse.ArgumentTypeError(error.message) from error

    return convert


switch, count, whole, fraction = map(_as, (click.BOOL, POSITIVE, click.IntRange(0), Number(0, 1)))


# Each of these flags has a type, a default and a sentence for the help.
NUMBERS: dict[str, tuple[Callable[[str], Any], float, str]] = {
    "seed": (whole, 1, "Seed for all random choices."),
    "num_layers": (count, Settings.layers, "Number of LSTM layers."),
    "input_dim": (count, 100, "Dimension of the GloVe file to read from glovedir."),
    "hidden_dim": (count, Settings.hidden_size, "Number of units in each LSTM layer."),
    "num_epochs": (count, Settings.max_epochs, "Train for at most this many epochs."),
    "min_epochs": (whole, 20, "With --early_stopping, train for at least this many epochs."),
    "batch_size": (count, Settings.batch_size, "Number of sentences in each update."),
    "num_updates": (whole, 0, "Updates in an epoch. With 0 it follows from the size of the data."),
    "patience": (whole, Settings.patience, "Epochs without a better dev score before stopping."),
    "prob_main_task": (
        fraction,
        Settings.main_probability,
        "Probability of training on the prediction layer's task instead of another.",
    ),
    "weight_decay": (fraction, Settings.weight_decay, "Strength of DyNet's weight decay."),
}
ADVERSARY_NUMBERS: dict[str, tuple[Callable[[str], Any], float, str]] = {
    "prob_adv": (fraction, 0.7, "Probability that an update trains the domain adversary."),
    "scale_gradient": (float, 1.0, "The factor λ by which the reversed gradient is scaled."),
}
SWITCHES = {
    "early_stopping": "Stop when the dev score no longer improves, and keep the best epoch.",
    "update_wembeds": "Train the word vectors too.",
    "cuda": "Compute on the GPU, which needs a CUDA build of DyNet.",
}


def _parser(script: str) -> _Parser:
    parser = _Parser(
        f"issue-framing original {script}",
        description=f"Train as the authors' run_dialogue_experiments_{script}.py does, and write "
        "its .results and .predictions files. Tasks have the names that the config file gives "
        "them.",
    )
    add = parser.add_argument
    add("--config", required=True, help="The INI file with the sections [Dirs] and [Files].")
    add(
        "--exp_id",
        default="experiment",
        help="The folder for the output, within resultdir. Default: experiment.",
    )
    add(
        "--setting",
        choices=["development", "testing"],
        default="development",
        help="Whether to report on the dev set or the test set. Default: development.",
    )
    add("--main_task", default="dialogue", help="The target task to score. Default: dialogue.")
    add("--aux_tasks", nargs="*", default=[], help="The tasks to train on. Default: none.")
    add("--concat", nargs="*", default=[], help="Tasks to join into one, named a#b. Default: none.")
    add(
        "--prediction_layer",
        help="The task whose output layer predicts the target. Default: the first one trained on.",
    )
    add(
        "--eval_set",
        help="Keep only the frames of this task, or with `all` every frame. Default: the target's.",
    )
    numbers = NUMBERS | (ADVERSARY_NUMBERS if script == "adversarial" else {})
    for name, (kind, default, text) in numbers.items():
        add(f"--{name}", type=kind, default=default, help=f"{text} Default: {default}.")
    for name, text in SWITCHES.items():
        text += " Default: off."
        add(f"--{name}", nargs="?", type=switch, const=True, default=False, help=text)
    if script == "adversarial":
        add("--src_domain", help="The adversary's source domain. Default: the prediction layer's.")
        add("--trg_domain", help="The adversary's target domain. Default: the target task's.")
    else:
        parser.set_defaults(prob_adv=0.0, scale_gradient=1.0)
    add("--vectors", help="Our addition: other word vectors. Default: those in glovedir.")
    for name, reason in WITHOUT_EFFECT.items():
        add(f"--{name}", nargs="?", const=True, help=f"This has no effect: {reason}.")
    return parser


def parse(script: str, words: Sequence[str]) -> argparse.Namespace:
    flags = _parser(script).parse_args(words)
    for name, reason in WITHOUT_EFFECT.items():
        if getattr(flags, name) is not None:
            log.warning(f"--{name} has no effect: {reason}.")
    if flags.num_updates or flags.scale_gradient != 1:
        log.warning("--num_updates and --scale_gradient work here; the original ignores them.")
    return flags
