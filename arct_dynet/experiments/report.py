"""`arct tables`: the paper's tables and figures, and the runs that each one needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from arct_dynet.applied import nli_experiments as pretrained
from arct_dynet.data import authors_vectors
from arct_dynet.data.items import FILES
from arct_dynet.experiments import catalogue
from arct_dynet.experiments.catalogue import EXPERIMENTS, PROFILES, MainExperiments, Profile
from arct_dynet.experiments.study import ArctStudy, transferred_sizes
from arct_dynet.experiments.tables import authors, datasets, figures, models, training
from arct_dynet.experiments.tables.pretrained import transformers
from arct_dynet.experiments.tables.terms import INTRODUCTION
from arct_dynet.original import logs
from embeddings.encoder.files import load_encoder
from embeddings.pretrained import backend
from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import Figure
from experiment_kit.report.making import TRANSFORMER_PROFILES, PaperReport, Part, make_report
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment


def table_parts(profile: Profile, left_out: Mapping[str, str]) -> list[Part]:
    """List the tables. `left_out` is filled while the runs are made, and read only after."""
    main = MainExperiments.of(profile)
    comp, random, corr = main.comp, "r" + main.comp[1:], main.comp + "c"
    table_1 = [f"{kind}{size}fwcomp" for size in catalogue.SIZES for kind in "rt"]
    table_2 = [name + suffix for name in (comp, corr) for suffix in catalogue.TRAINING_SETS]
    linear = [name.replace("comp", "lin") for name in table_1]
    base, bases = main.training_claims, catalogue.searched(profile)
    changed = [base, *(f"{base}-{suffix}" for suffix in catalogue.TRAINING_CHANGES)]
    stopped = [x for x in EXPERIMENTS if x.partition("-")[0] in ("r100fwcomp", "r512fwcomp")]
    search = [name for name in catalogue.SEARCH_POINTS if name.partition("-")[0] in bases]

    def of_main(name: str, table: Callable[..., Any], *experiments: str) -> Part:
        return Part(name, lambda build: table(build, main), experiments)

    def files_of(*sets: str) -> list[str]:
        return [file for name in sets for file in FILES[name]]

    return [
        of_main("arct-claims", models.claims, comp, random, corr, main.reason_only),
        Part("arct-table-1", models.table_1, table_1),
        of_main("arct-table-2", models.table_2, *table_2),
        of_main(
            "arct-other-models",
            models.other_models,
            comp,
            main.reason_only,
            main.submission,
            *linear,
        ),
        Part("arct-training-claims", lambda build: training.training_claims(build, base), changed),
        Part("arct-search", lambda build: models.search(build, bases), search),
        Part("arct-sizes", datasets.sizes, files=files_of(*FILES)),
        Part("arct-parameters", datasets.parameters),
        Part("arct-negation", datasets.negations, files=files_of("train", "unbalanced")),
        Part("arct-protocols", models.protocols, (comp, random)),
        of_main(
            "arct-probe", models.probe, comp, corr, main.reason_only, "t100fwlin", "r100fwinter"
        ),
        of_main(
            "arct-adversarial",
            models.adversarial,
            main.adversarial,
            "r100fwinter",
            "r100fwinterAdv",
        ),
        Part("arct-cues", datasets.cue_words, files=files_of("train", "test", "adversarial test")),
        Part(
            "arct-against-logs",
            authors.against_logs,
            (comp, random),
            (logs.PAPER_LOG, logs.EARLIER_LOG),
        ),
        Part("arct-kept-epochs", training.kept_epochs, stopped, [logs.PAPER_LOG]),
        Part(
            "arct-recomputed", authors.recomputed, (), (logs.PAPER_LOG, logs.GOLD, logs.SUBMISSION)
        ),
        Part(
            "arct-transformers",
            lambda build: transformers(build, left_out),
            pretrained.EXPERIMENTS,
            files_of(*pretrained.TESTS.values()),
        ),
    ]


class ArctReport(PaperReport):
    program, section = "arct", "2-arct"
    title, published_runs = "Argument reasoning comprehension (Niven and Kao 2018)", logs.PAPER_RUNS
    study: ArctStudy

    def __init__(
        self, options: Options, only: Sequence[str] = (), encoder_files: Sequence[Path] = ()
    ) -> None:
        self.profile, self.encoder_files = PROFILES[options.profile], encoder_files
        self.main = MainExperiments.of(self.profile)
        super().__init__(ArctStudy(options, encoder_files), only)
        if not only:
            self.study.encoders.check_sizes(transferred_sizes(catalogue.plan(options)))

    def all_parts(self) -> list[Part]:
        def figure(name: str, draw: Callable[..., Figure], rival: str) -> Part:
            def make(build: TableBuilder) -> Figure:
                return draw(
                    build.results, self.main, authors.paper_log(build.data), self.options.out
                )

            return Part(name, make, (self.main.comp, rival), [logs.PAPER_LOG])

        return [
            *table_parts(self.profile, self.left_out),
            figure("arct-figure-1", figures.figure_1, "r" + self.main.comp[1:]),
            figure("arct-figure-3", figures.figure_3, self.main.reason_only),
        ]

    def stages(self) -> Iterator[list[Experiment]]:
        yield catalogue.plan(self.options)
        if self.options.profile in TRANSFORMER_PROFILES and backend.is_installed():
            yield [pretrained.experiment(name, self.options) for name in pretrained.EXPERIMENTS]

    def other_experiments(self) -> list[Experiment]:
        names, options = (*EXPERIMENTS, *catalogue.SEARCH_POINTS), self.options
        return [
            *(catalogue.experiment(name, options, self.profile.seeds) for name in names),
            *(pretrained.experiment(name, options) for name in pretrained.EXPERIMENTS),
        ]

    def downloads(self) -> list[str]:
        """Leave out the authors' word vectors, which only the profile `authors` depends on."""
        spare = () if self.options.profile == "authors" else authors_vectors.FILES
        return [name for name in super().downloads() if name not in spare]

    def name_and_changes(self, name: str) -> list[str]:
        settings = EXPERIMENTS.get(name) or catalogue.SEARCH_POINTS.get(name)
        if settings and settings.transfer and settings.size in self.study.encoders.given:
            return [name, "--encoder", str(self.study.encoders.given[settings.size])]
        return [name]

    def tables_arguments(self) -> list[str]:
        given = [word for path in self.encoder_files for word in ("--encoder", str(path))]
        return super().tables_arguments() + given

    def introduction(self) -> list[str]:
        vectors = self.study.vectors
        records = (record for each in self.study.results.found.values() for record in each)
        if not any(record.get("vectors") for record in records):
            return INTRODUCTION
        note = f"The word vectors are {vectors.name}."
        if not vectors.table.has_capitals:
            note += " Unlike the paper's, they are lower-case, so “The” gets the vector of “the”."
        return [*INTRODUCTION, note]

    def make(self, training: bool = True) -> dict[str, Any]:
        summary = super().make(training)
        if not self.only:
            self.study.write_answers(self.main.comp, self.options.out / "answer.txt")
        return summary


def _with_profile(options: Options, encoder_files: Sequence[Path], probing: bool) -> Options:
    """Choose the default profile. It is `authors` only if that uses every encoder given."""
    usable = transferred_sizes(catalogue.plan(replace(options, chosen_profile="authors")))
    given = {load_encoder(path).size for path in encoder_files}
    return options.for_tables(probing=probing) if given <= usable else options


def dry_run(
    options: Options,
    encoder_files: Sequence[Path] = (),
    only: Sequence[str] = (),
    training: bool = True,
) -> dict[str, Any]:
    options = _with_profile(options, encoder_files, probing=False)
    return ArctReport(options, only, encoder_files).estimate(training)


def make(
    options: Options,
    encoder_files: Sequence[Path] = (),
    only: Sequence[str] = (),
    training: bool = True,
) -> dict[str, Any]:
    open_report = partial(ArctReport, only=only, encoder_files=encoder_files)
    # A misspelt name is refused before any host is asked, and a table without runs asks for none.
    has_runs = any(part.experiments for part in open_report(options).parts)
    options = _with_profile(options, encoder_files, probing=training and has_runs)
    return make_report(open_report, options, training)
