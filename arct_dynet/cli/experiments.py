"""`arct run` and `tables`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arct_dynet.data.answers import write_answers
from arct_dynet.experiments import catalogue
from arct_dynet.experiments.source import ArctSource
from experiment_kit.cli import commands, single_run
from experiment_kit.cli.tables import make_tables, tables_options
from experiment_kit.errors import InputError
from experiment_kit.runs.departures import sentences
from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record, Results, best_record
from experiment_kit.runs.settings import NOT_NEGATIVE, variable_fields
from experiment_kit.runs.single import Changes, Request, experiments_of

if TYPE_CHECKING:
    from experiment_kit.report.making import Paper

FILE_HELP = {
    f"{name}_column": f"Column with {content}. Default: one with a usual name, such as {name}."
    for name, content in {
        "claim": "the claims",
        "reason": "the reasons",
        "warrant0": "the first warrants",
        "warrant1": "the second warrants",
        "label": "the number of the correct warrant, 0 or 1",
    }.items()
}
COLUMNS = {
    "dev": "dev_accuracy",
    "test, held out": "test_accuracy",
    "test, published protocol": "published_protocol_test_accuracy",
    "adversarial test": "adversarial_test_accuracy",
}
KEYS = (
    *COLUMNS.values(),
    *("train_accuracy", "published_protocol_train_accuracy", "probe", "encoder"),
    *("test_margin", "adversarial_test_margin"),  # of our models on a transformer
)
REPORT_HELD_OUT = (
    "Report the held-out score. The published protocol is how the authors' code scores: it trains "
    "on each test batch after scoring it."
)

encoder_option = click.option(
    "--encoder",
    "encoders",
    type=commands.PATH,
    multiple=True,
    help="File of the sentence encoder to transfer. Default: the published one if it can be had, "
    "or else one is pre-trained here, once.",
)


@commands.command()
@single_run.run_options("items", FILE_HELP, encoders=encoder_option)
@single_run.settings_options([x for x in catalogue.EXPERIMENTS.values() if not x.dev_only])
@click.option(
    "--penalty",
    type=NOT_NEGATIVE,
    help="Strength of the L2 penalty on the head of the nli-head experiments. Default: 0.1.",
)
@click.option(
    "--nli-model",
    help="Transformer of the nli-… experiments: a name on huggingface.co, or a folder. Default: "
    "cross-encoder/nli-deberta-v3-base.",
)
def run(
    name: str, files: dict[str, Any], save: Path | None, changes: Changes, **shared: Any
) -> Any:
    """Train and score one of the paper's models, on its data or on yours.

    \b
    NAME is the authors' own. Their best model, t512fwcomp, reads like this:
      t      the sentence encoder is transferred from natural language inference
             (NLI); with r it starts at random
      512    its size d: 100, 300, 512, 1024 or 2048
      fw     the word vectors are frozen
      comp   the model: COMP scores each warrant on its own; lin is a linear layer

    \b
    These exist for t100 and t512:
      …fwcompc              CORR, which reads both warrants together
      …fwcompHalf           COMP on half of the items; CORR is …fwcompcHalf
      …fwcompN, …fwcompcN   on the authors' set in which negations are unbalanced
      …NRule                on such a set that we build by the paper's rule
      …fwcompAdv            on the adversarial set, in which claims are negated
      …fwcomp-frozen, -encoder0.1, -encoder0.01, -l2-0.1, -l2-0.01, -l2-0.001,
      -steady, -tuned-vectors     the changes of the paper's section 2.2

    \b
    Other names:
      t640fwcomprw2, t100fwcomprw2   COMP-RW, which is COMP without the claim
      compX, compX100                the shared task's submission, and a small copy
      r100fwcomp-epochs1, -epochs2   stopped after that epoch; also for r512
      t100fwcomp-rate0.001-dropout0.1 and so on: one point of the search
      t512fwcomp-pretraining2, …3    on an encoder from another seed of pre-training
      r100fwinter, r100fwinterAdv    our model that also reads claim and reason
      nli-zero-shot, nli-head, nli-head-negated
                                     our models on a pre-trained transformer

    With --train and --test, the model runs on your own items. Each setting is the experiment's
    unless you give it. A setting given several times makes a grid, whose best point on the dev set
    is then scored on the test set.
    """
    for setting in ("penalty", "nli_model"):
        if (value := shared.pop(setting)) is not None:
            changes[setting] = [value]
    return single_run.make_and_report(name, partial(_request, name, files, changes, save), **shared)


def _request(
    name: str, files: dict[str, Any], changes: Changes, save: Path | None, options: Options
) -> Request:
    classes = [model for model in changes.get("model", []) if ":" in model]
    if save and (classes or name.startswith("nli-") or "-rate" in name):
        raise InputError(
            "--save cannot keep a point of a search, or a class of yours, as a model file never "
            "names code to import; for a model on a transformer, use `arct train --nli-model`"
        )
    own, kind, writer, notes = None, ArctSource, None, [REPORT_HELD_OUT] if files else []
    if files or classes or save:
        from arct_dynet.applied import own_runs

        own = own_runs.read_sets(files) if files else None
        writer = partial(own_runs.save_run, save, files) if save else None
        for each in classes:
            own_runs.add_model(each)
            kind = own_runs.OwnModelSource
    source = kind(options, own)
    if name in catalogue.EXPERIMENTS:
        base = catalogue.experiment(name, source, catalogue.PROFILES[options.profile].seeds)
    else:
        from arct_dynet.applied import nli_experiments

        if name not in nli_experiments.EXPERIMENTS:
            raise InputError(f"{name}: no such experiment; `arct run --help` explains the names")
        base = nli_experiments.experiments(nli_experiments.NliSource(options, own))[name]
        notes = nli_experiments.caveats(base.settings)
    for setting in changes.keys() - variable_fields(base.settings):
        raise InputError(f"{name} has no setting {setting.replace('_', ' ')}")
    if files:
        base = _on_own_data(base, source, files, changes)
    request = Request(base, changes, COLUMNS, KEYS, notes, writer, _write_answers)
    _require_encoders_used(options, experiments := experiments_of(request))
    if "pretraining_seed" in changes and not any(each.settings.transfer for each in experiments):
        raise InputError(f"{name} has a random encoder, and so makes no use of --pretraining-seed")
    return request


def _on_own_data(
    base: Experiment, source: ArctSource, files: dict[str, Any], changes: Changes
) -> Experiment:
    from experiment_kit.user_files.run_files import name_on_own_data

    for training_set in changes.get("training_set", [base.settings.training_set]):
        if training_set in ("unbalanced", "adversarial", "negated"):
            raise InputError(
                f"{base.name} would train on the authors' {training_set} set, not on --train; "
                "choose an experiment whose name does not end in N, Adv or -negated"
            )
    if any(changes.get("adversarial_test", [])):
        raise InputError("--adversarial-test is the task's own test set; give yours with --test")
    usual = (
        base.usual if base.source.needs_transformer else replace(base.usual, adversarial_test=False)
    )
    name = name_on_own_data(base.name, files, source.sets.checksums(list(source.sets.own)))
    return replace(base, name=name, settings=usual, usual=usual)


def _require_encoders_used(options: Options, experiments: Iterable[Experiment]) -> None:
    used = {word for each in experiments for word in each.source.arguments(each.settings)}
    for path in options.encoders:
        if str(path) not in used:
            raise InputError(f"{path}: not used, as no experiment here transfers one of its size")


def _write_answers(experiment: Experiment, records: list[Record], name: str | None) -> None:
    """Write the held-out test predictions of the seed that is best on dev, as the task asks.

    They go into the folder of that name under answers/, or else at the top of the results.
    """
    best, out = best_record(records, COLUMNS["dev"]), experiment.source.options.out
    _, splits = experiment.source.items(experiment.settings)
    answers = {x.name: y for x, y in zip(splits["test"], best["predictions"], strict=True)}
    comment = " ".join([f"{best['name']}, seed {best['seed']}.", *sentences(best["departures"])])
    write_answers((out / "answers" / name if name else out) / "answer.txt", answers, comment)


@commands.command()
@tables_options(encoders=encoder_option)
def tables(**given: Any) -> None:
    """Regenerate the paper's tables and figures, beside the published ones.

    The paper's own are arct-table-1, arct-table-2, arct-figure-1 and arct-figure-3. We add
    arct-claims, arct-training-claims, arct-encoder-variation, arct-other-models, arct-search,
    arct-sizes, arct-parameters, arct-negation, arct-protocols, arct-probe, arct-adversarial,
    arct-cues, arct-against-logs, arct-kept-epochs, arct-recomputed and arct-transformers.
    """
    from arct_dynet.experiments import report

    def paper_of(options: Options) -> "Paper":
        paper = report.paper(options)
        _require_encoders_used(options, map(paper.experiments({}).__getitem__, paper.planned))
        return replace(paper, afterwards=partial(_answer_for, paper))

    make_tables(paper_of, "arct_dynet.applied.nli_experiments:added_to", **given)


def _answer_for(paper: "Paper", results: Results) -> None:
    name = f"t{catalogue.PROFILES[paper.options.profile].size}fwcomp"
    if results.get(name):
        _write_answers(paper.experiments(results)[name], results[name], None)
