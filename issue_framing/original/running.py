"""One run from the authors' flags and config file."""

import configparser
from argparse import Namespace
from pathlib import Path

from embeddings.options import VectorChoice
from experiment_kit.engine import Engine
from experiment_kit.engine.processes import call_in_process
from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import check_output, numbered_lines
from issue_framing.data.corpora import Corpus, Examples, join, read_corpus
from issue_framing.data.inputs import encode
from issue_framing.experiments.source import run_system
from issue_framing.original.outputs import write_outputs
from issue_framing.settings import Settings

NOT_FRAMES = ("dialogueslidermean", "dialoguesliderdev", "dialoguepairtype")


class Config:
    def __init__(self, path: Path) -> None:
        self.parser = configparser.ConfigParser(interpolation=configparser.ExtendedInterpolation())
        self.parser.read_file((line for _, line in numbered_lines(path)), str(path))

    def location(self, section: str, key: str) -> Path:
        return Path(self.parser.get(section, key)).expanduser()

    def corpus(self, task: str, *needs: str) -> Corpus:
        return read_corpus(self.location("Files", f"{task}_datasplit"), needs)

    def unlabelled(self, task: str) -> Examples:
        path = self.location("Files", f"{task}_unlabeled")
        return read_corpus(path, ["train"], labelled=False).train


def run(flags: Namespace) -> Path:
    """Train, write the two output files, and return their folder."""
    config, is_testing = Config(Path(flags.config)), flags.setting == "testing"
    folder = config.location("Dirs", "resultdir") / flags.exp_id
    check_output(folder / f"{flags.setting}.results", [])
    labelled = [flags.eval_set or flags.main_task]
    if flags.eval_set == "all":
        names = [flags.main_task, *flags.concat, *flags.aux_tasks]
        labelled = [name for name in names if name not in NOT_FRAMES and "#" not in name]
    frames = join(map(config.corpus, labelled)).labels
    target = config.corpus(flags.main_task, "dev", *(["test"] if is_testing else [])).only(frames)
    tasks = _tasks(flags, config, frames)
    main = flags.prediction_layer or next(iter(tasks), "")
    if main not in tasks or tasks[main].labels != frames or not target.dev:
        raise InputError(
            f"--prediction_layer: {main!r} must be a training task with the target's labels; "
            f"the tasks are {', '.join(tasks) or 'none'}"
        )
    domains: tuple[Examples, Examples] = ((), ())
    if flags.prob_adv:
        source = flags.src_domain or main
        sentences = tasks[source].train if source in tasks else config.unlabelled(source)
        domains = (sentences, config.unlabelled(flags.trg_domain or flags.main_task))
    glove = f"glove.6B.{flags.input_dim}d.aligned.txt"
    vectors = VectorChoice(flags.vectors or str(config.location("Dirs", "glovedir") / glove)).load()
    inputs = encode(tasks, target, domains, vectors, fold_case=False)
    log.info(inputs.coverage)
    engine = Engine(device="cuda" if flags.cuda else "cpu")
    engine.check()
    settings = _settings(flags, main, list(tasks))
    result = call_in_process(run_system, settings, inputs, flags.seed, engine)
    if result["ended_before_minimum"]:
        log.warning("Training ended before --min_epochs, so the last model was kept.")
    write_outputs(folder, flags, result)
    return folder


def _tasks(flags: Namespace, config: Config, frames: tuple[str, ...]) -> dict[str, Corpus]:
    def read(name: str) -> Corpus:
        corpus = config.corpus(name, "train")
        return corpus.only(corpus.labels if name in NOT_FRAMES else frames)

    joined = "#".join(sorted(flags.concat))
    tasks = {joined: join(map(read, sorted(flags.concat)))} if joined else {}
    separate = [name for name in flags.aux_tasks if name not in (*flags.concat, joined)]
    return tasks | {name: read(name) for name in separate}


def _settings(flags: Namespace, main: str, tasks: list[str]) -> Settings:
    return Settings(
        main_task=main,
        auxiliary_tasks=tuple(task for task in tasks if task != main),
        main_probability=flags.prob_main_task,
        adversarial_probability=flags.prob_adv,
        reversal_scale=flags.scale_gradient,
        layers=flags.num_layers,
        hidden_size=flags.hidden_dim,
        fold_case=False,
        tune_vectors=flags.update_wembeds,
        weight_decay=flags.weight_decay,
        batch_size=flags.batch_size,
        updates_per_epoch=flags.num_updates or None,
        min_epochs=flags.min_epochs if flags.early_stopping else flags.num_epochs,
        max_epochs=flags.num_epochs,
        patience=flags.patience,
        dev_only=flags.setting == "development",
        predict_every_task=True,
    )
