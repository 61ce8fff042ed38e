"""`issue-framing run` and `tables`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from experiment_kit.cli import commands, single_run
from experiment_kit.cli.tables import make_tables, tables_options
from experiment_kit.errors import InputError, require_one_of
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.options import Options
from experiment_kit.runs.single import Changes, Request, points_of
from issue_framing.data.corpora import SOURCE
from issue_framing.experiments import catalogue
from issue_framing.experiments.source import FramingSource

FILE_HELP = {
    "unlabelled": "Table of texts from the target domain, for the adversary and for the probe of "
    "how well an LSTM hides the domain. Any labels in it are ignored.",
    "text_column": "Column with the texts. Default: one with a usual name, such as text.",
    "label_column": "Column with the labels. Default: one with a usual name, such as label.",
    "label_separator": "What stands between several labels in one cell. Default: it is detected.",
}
COLUMNS = {
    "dev macro-F": "dev.macro_f",
    "dev micro-F": "dev.micro_f",
    "test macro-F": "test.macro_f",
    "test micro-F": "test.micro_f",
    "domain probe": "domain_probe_accuracy",
}
PAPER_TASKS = {"tweets", "quality"}
PAPERS_TASK = (
    "The auxiliary task was the paper's, the quality of forum arguments. To use a labelled file of "
    "your own, give --auxiliary-tasks FILE."
)


@commands.command()
@single_run.run_options("texts", FILE_HELP)
@click.option(
    "--coin",
    type=commands.Number(0, 1, min_open=True),
    multiple=True,
    help="The paper's coin weight: the probability that an update trains the main task. It is "
    "a shorthand for --main-probability, for 1 less --adversarial-probability, or for "
    "--update-probability. Default: 0.3 for the adversarial models, and otherwise 0.5.",
)
@click.option("--original-case", is_flag=True, help="This is the same as --no-fold-case.")
@single_run.settings_options(list(catalogue.paper_settings(has_news=True).values()))
def run(
    name: str,
    files: dict[str, Any],
    save: Path | None,
    coin: tuple[float, ...],
    original_case: bool,
    changes: Changes,
    **shared: Any,
) -> Any:
    """Train and score one of the paper's models, on its data or on yours.

    \b
    NAME is one of:
      random, majority  a uniform guess, and the most frequent label
      forest            a random forest on tf-idf
      lstm              the paper's LSTM, trained on the source domain alone
      multitask         the LSTM with auxiliary tasks
      adversarial       the LSTM with an adversary that tells the domains apart
      lstm-fewer-updates
                        multitask's control: the LSTM with as few updates of the main task
      adversarial-no-reversal
                        adversarial's control, whose adversary cannot change the LSTM
      multitask-no-overlap, adversarial-no-overlap
                        with no dev or test text in any training data
      multitask-coin0.3, adversarial-coin0.7 and so on
                        one point of the search for the coin weight, scored on dev
      codebook, codebook-encoder
                        our addition, which needs no labelled sentence

    With --train and --test, the model runs on your own texts and labels. Each setting is the
    paper's unless you give it. A setting given several times makes a grid, whose best point on the
    dev set is then scored on the test set.
    """
    if coin and name not in catalogue.COIN_OF:
        raise InputError(f"--coin: {name} tosses no coin")
    shorthands: Changes = {"fold_case": [False]} if original_case else {}
    for weight in dict.fromkeys(coin):
        for setting, value in catalogue.coin_setting(name, weight).items():
            shorthands.setdefault(setting, []).append(value)
    for setting in shorthands.keys() & changes.keys():
        raise InputError(f"--{setting.replace('_', '-')} is also set by a shorthand; give only one")
    request_of = partial(_request, name, files, changes | shorthands, save)
    return single_run.make_and_report(name, request_of, **shared)


def _request(
    name: str, files: dict[str, Any], changes: Changes, save: Path | None, options: Options
) -> Request:
    profile = options.chosen_profile or "authors"  # which has the paper's size and 3 seeds
    task_lists = changes.get("auxiliary_tasks", [])
    own: dict[str, Any] = {}
    paths = sorted({Path(x) for each in task_lists for x in each if x not in PAPER_TASKS})
    if files or paths:
        from issue_framing.applied.user_corpora import read_corpora

        own = read_corpora(files, paths)
        # A task is known by its file's name, so that no record or model holds a path.
        names = [tuple(Path(task).name for task in each) for each in task_lists]
        changes = changes | ({"auxiliary_tasks": names} if names else {})
    source = FramingSource(options, own)
    known = catalogue.experiments(source, profile)
    if name not in known:
        from issue_framing.applied import our_experiments

        known = known | our_experiments.experiments(options, profile)
        require_one_of("experiment", name, [x for x in known if "-coin" not in x])
    base = _on_own_data(known[name], files) if files else known[name]
    _check(base, source, files, changes, save)
    writer = None
    if save:
        from issue_framing.applied.our_experiments import save_run

        writer = partial(save_run, save, files)
    notes = [PAPERS_TASK] if files and base.settings.auxiliary_tasks and not task_lists else []
    return Request(base, changes, COLUMNS, ("dev", "test", "domain_probe_accuracy"), notes, writer)


def _on_own_data(base: Experiment, files: dict[str, Any]) -> Experiment:
    from experiment_kit.user_files.run_files import name_on_own_data

    if base.settings.model == "codebook":
        raise InputError(
            f"{base.name} uses the paper's five frames; for your own codebook and texts, "
            "use `issue-framing train --codebook`"
        )
    assert isinstance(base.source, FramingSource)
    name = name_on_own_data(base.name, files, base.source.corpora.checksums([SOURCE, "forum"]))
    changes: dict[str, Any] = {"main_task": SOURCE, "majority_of": "train"}
    changes["whole_words"] = base.settings.model == "forest"
    return replace(base.with_settings(**changes), name=name, usual=replace(base.usual, **changes))


def _check(
    base: Experiment,
    source: FramingSource,
    files: dict[str, Any],
    changes: Changes,
    save: Path | None,
) -> None:
    """What could have no effect is refused, or a grid would find that nothing matters."""
    points = [replace(base.settings, **point) for point in points_of(changes)]
    main_tasks = [SOURCE] if files else ["news"] * bool(source.corpora.news_files) + ["tweets"]
    for point in points:
        require_one_of("main task", point.main_task, main_tasks)
        if len({point.main_task, *point.auxiliary_tasks}) <= len(point.auxiliary_tasks):
            raise InputError("auxiliary tasks: one is named twice, or is the main one")
        if files and point.adversarial_probability and "unlabelled" not in files:
            raise InputError(
                "the adversary needs texts of the target domain: give them with --unlabelled, "
                "which may name the test file, as only its texts are then read"
            )
    given = {**changes, "unlabelled": files.get("unlabelled"), "save": save}
    used = {
        "lstm": set(given),
        "forest": {"main_task", "save"},
        "majority": {"save"},
        "codebook": {"max_epochs"},
    }.get(base.settings.model, set())
    if not any(point.auxiliary_tasks for point in points):
        used.discard("main_probability")
    if not any(point.adversarial_probability for point in points):
        used.discard("reversal_scale")
    for option in given:
        if given[option] and (option not in used or (option == "save" and points[0].dev_only)):
            raise InputError(f"{base.name} makes no use of --{option.replace('_', '-')}")


@commands.command()
@tables_options()
def tables(**given: Any) -> None:
    """Regenerate the paper's tables and figures, beside the published ones.

    The paper's own are framing-table-1 to framing-table-6 and framing-figure-2; Table 5 has the
    main results. We add framing-claims, framing-controls, framing-by-frame,
    framing-error-reduction, framing-coin-search, framing-agreement, framing-overlap,
    framing-no-overlap and framing-codebook.
    """
    from issue_framing.experiments import report

    make_tables(report.paper, "issue_framing.applied.our_experiments:added_to", **given)
