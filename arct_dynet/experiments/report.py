"""`arct tables`: make a profile's runs, then the paper's section of the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arct_dynet.data import authors_vectors
from arct_dynet.experiments import pretrained
from arct_dynet.experiments.catalogue import PROFILES, Profile, Representatives, plan, searched
from arct_dynet.experiments.study import ArctStudy, transferred_sizes
from arct_dynet.experiments.tables import authors, datasets, models
from arct_dynet.experiments.tables.figures import figures
from arct_dynet.experiments.tables.pretrained import transformers
from arct_dynet.original import logs
from embeddings.encoder.files import load_encoder
from experiment_kit.errors import log
from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Table
from experiment_kit.report.page import publish
from experiment_kit.runs import plans
from experiment_kit.runs.options import Options

TITLE = "Argument reasoning comprehension (Niven and Kao 2018)"
INTRODUCTION = [
    "Given a claim, a reason and two warrants, pick the warrant that makes the claim follow. "
    "The published figures are means of 200 runs.",
    "The released code scores the test set with its training step, so it updates on each test "
    "batch's labels just after scoring that batch. We call this the published protocol, and "
    "compare only it with the paper. "
    "Held out is the same trained model, scored without updates.",
    "COMP adds the same term for the argument to both warrants' scores, and the softmax cancels "
    "it. COMP and COMP-RW therefore choose by the warrants alone.",
]


def _with_profile(options: Options, encoder_files: Sequence[Path], probing: bool) -> Options:
    """An encoder of a size that `authors` has no use for keeps `quick` the default."""
    usable = transferred_sizes(plan(replace(options, chosen_profile="authors")))
    given = {load_encoder(path).size for path in encoder_files}
    return options.for_tables(probing=probing) if given <= usable else options


def _estimate(study: ArctStudy) -> dict[str, Any]:
    planned = plan(study.options)
    pretraining = study.encoders.pretraining_work(transferred_sizes(planned), even_if_done=True)
    wanted = study.all_downloads(planned, logs.FILES)
    planned += pretrained.plan(study.options)
    return plans.dry_run(planned, pretraining, wanted, study.options)


def dry_run(options: Options, encoder_files: Sequence[Path] = ()) -> dict[str, Any]:
    study = ArctStudy(_with_profile(options, encoder_files, probing=False), encoder_files)
    study.encoders.check_sizes(transferred_sizes(plan(study.options)))
    return _estimate(study)


def make(options: Options, encoder_files: Sequence[Path] = ()) -> dict[str, Any]:
    options = _with_profile(options, encoder_files, probing=True)
    wanted = ArctStudy(options, encoder_files).all_downloads(plan(options), logs.FILES)
    if options.profile != "authors":  # the others can do without their matrix
        wanted = [name for name in wanted if name not in authors_vectors.FILES]
    study = ArctStudy(options := options.or_sample(wanted), encoder_files)
    log.info(f"ARCT. {plans.summary(_estimate(study))}")
    study.fetch(plan(options), logs.FILES)
    their_runs = authors.paper_log(study.data)
    study.make(plan(options))
    left_out = pretrained.add_to_report(study)
    profile = PROFILES[options.profile]
    study.write_answers(Representatives.of(profile).comp, options.out / "answer.txt")
    given = [word for path in encoder_files for word in ("--encoder", str(path))]
    build = Builder(
        study.results,
        study.data,
        options.tables_command("arct", *given),
        lambda name: options.command("arct", "tables", "--profile", _smallest_profile_with(name)),
        logs.PAPER_RUNS,
    )
    drawn = figures(study.results, Representatives.of(profile), their_runs, options.out)
    vectors = f"Word vectors: {study.vectors.name}."
    if not study.vectors.table.has_capitals:
        vectors += " Unlike the paper's, they are lower-case, so “The” gets the vector of “the”."
    made = [*tables(build, profile), transformers(build, left_out)]
    return publish(study, "2-arct", TITLE, [*INTRODUCTION, vectors], made, drawn)


def _smallest_profile_with(name: str) -> str:
    standard = plan(Options(chosen_profile="standard"))
    return "standard" if any(experiment.name == name for experiment in standard) else "paper"


def tables(build: Builder, profile: Profile) -> list[Table]:
    chosen = Representatives.of(profile)
    return [
        models.claims(build, chosen),
        models.table_1(build),
        models.table_2(build, chosen),
        models.other_models(build, chosen),
        models.search(build, searched(profile)),
        datasets.sizes(build),
        datasets.parameters(build),
        datasets.negations(build),
        models.protocols(build),
        models.probe(build, chosen),
        models.adversarial(build, chosen),
        datasets.cue_words(build),
        authors.against_logs(build),
        authors.recomputed(build),
    ]
