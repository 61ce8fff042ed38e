"""The authors' flags. They need argparse, since click has no option that takes a list."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click

from experiment_kit.cli.commands import POSITIVE, Number
from experiment_kit.errors import InputError, log
from issue_framing.settings import Settings

WITHOUT_EFFECT = {
    "model_dir": "no model is saved; the same seed trains the same model again",
    "mem": "DyNet's memory grows as needed",
    "update_rnn": "the LSTM is always trained, as in the original",
    "share_vocabs": "all tasks share one vocabulary",
    "retrain": "it crashes the original; every call trains from scratch",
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


def parse(script: str, words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(f"issue-framing original {script}")
    add = parser.add_argument
    add("--config", required=True, help="INI file with [Dirs] and [Files]")
    add("--exp_id", default="experiment")
    add("--setting", choices=["development", "testing"], default="development")
    add("--main_task", default="dialogue", help="the target")
    add("--aux_tasks", nargs="*", default=[], help="the tasks to train on")
    add("--concat", nargs="*", default=[], help="tasks to join into one, named a#b")
    add("--prediction_layer", help="the task whose layer predicts the target")
    add("--eval_set", help="keep only this task's frames, or all; default: the target's")
    for flag, kind, default in (
        ("--seed", whole, 1),
        ("--num_layers", count, Settings.layers),
        ("--input_dim", count, 100),
        ("--hidden_dim", count, Settings.hidden_size),
        ("--num_epochs", count, Settings.max_epochs),
        ("--min_epochs", whole, 20),
        ("--batch_size", count, Settings.batch_size),
        ("--num_updates", whole, 0),
        ("--patience", whole, Settings.patience),
        ("--prob_main_task", fraction, Settings.main_probability),
        ("--weight_decay", fraction, Settings.weight_decay),
    ):
        add(flag, type=kind, default=default, help=f"default: {default}")
    for flag in ("--early_stopping", "--update_wembeds", "--cuda"):
        add(flag, nargs="?", type=switch, const=True, default=False)
    for name in WITHOUT_EFFECT:
        add(f"--{name}", nargs="?", const=True, help="accepted, with a warning")
    add("--vectors", help="ours: other vectors than those in glovedir")
    if script == "adversarial":
        add("--src_domain", help="default: the prediction layer's task")
        add("--trg_domain", help="default: the target")
        add("--prob_adv", type=fraction, default=0.7)
        add("--scale_gradient", type=float, default=1.0, help="λ")
    else:
        parser.set_defaults(prob_adv=0.0, scale_gradient=1.0)
    flags = parser.parse_args(words)
    for name, reason in WITHOUT_EFFECT.items():
        if getattr(flags, name) is not None:
            log.warning(f"--{name} has no effect: {reason}.")
    if flags.num_updates or flags.scale_gradient != 1:
        log.warning("--num_updates and --scale_gradient work here; the original ignores them.")
    return flags
