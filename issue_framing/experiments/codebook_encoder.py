"""`issue-framing run codebook-encoder`: the codebook experiment on a sentence encoder."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from embeddings.pretrained import SentenceModel, backend
from experiment_kit.engine import Engine
from experiment_kit.errors import InputError, log
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Results, Study
from experiment_kit.runs.records import Run
from experiment_kit.runs.variation import Changes
from experiment_kit.storage import downloads
from experiment_kit.storage.files import checksum
from issue_framing.classifier.codebook import SHIPPED
from issue_framing.data.corpora import Corpora
from issue_framing.settings import Settings

NAME = "codebook-encoder"
PROFILES = ("standard", "paper")
ENCODER = SentenceModel(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
SECONDS = 120  # for one core, nearly all of it in the encoder


def experiment(seeds: int = 1) -> Experiment:
    """One seed is enough, as nothing in the run is random."""
    return Experiment(NAME, Settings(model="codebook", remove_overlap=True), seeds, SECONDS)


def plan(options: Options) -> list[Experiment]:
    return [experiment()] if options.profile in PROFILES and backend.is_installed() else []


def add_to_report(study: Study) -> str | None:
    """Make the run, or say why it is left out."""
    if (options := study.options).profile not in PROFILES:
        command = options.command("issue-framing", "tables", "--profile", PROFILES[0])
        return f"Not in this profile. To run, with the extra `pretrained`: {command}"
    try:
        _make(study, experiment(), options.engine.device)
    except InputError as error:  # which must not cost the paper its tables
        log.info(f"{NAME} is left out: {error}")
        return f"{error}."
    return None


def run_alone(options: Options, changes: Changes) -> Results:
    """It needs neither word vectors nor a DyNet built for the GPU."""
    if unused := set(changes) - {"max_epochs"}:
        raise InputError(f"{NAME} makes no use of the setting {min(unused).replace('_', ' ')}")
    study = Study(replace(options, engine=Engine(options.engine.batching)))
    _make(study, experiment(options.seeds or 1), options.engine.device)
    return study.results


def _make(study: Study, planned: Experiment, device: str) -> None:
    from issue_framing.experiments import codebook

    corpora = Corpora(data := study.data)
    downloads.fetch(data.downloadable(files := corpora.files(["forum", "unlabelled"])))
    used = {SHIPPED.name: checksum(SHIPPED), ENCODER.name: ENCODER.revision}
    run = partial(
        Run,
        name=NAME,
        function=codebook.run,
        settings=planned.settings,
        engine=Engine(study.options.engine.batching),
        checksums=data.checksums(files) | used,
        inputs=cache(partial(_inputs, corpora, replace(ENCODER, device=device))),
        stand_ins=tuple(data.stand_ins(files)),
    )
    study.gather([planned], lambda _, seed: run(seed=seed))


def _inputs(corpora: Corpora, encoder: SentenceModel) -> Any:
    """The encoder runs here, where its progress shows, and the run finds all in the cache."""
    from issue_framing.classifier.encoded_texts import read
    from issue_framing.classifier.seeds import seed_members
    from issue_framing.experiments import codebook

    unlabelled = corpora["unlabelled"].without(corpora.evaluation_texts())
    inputs = codebook.prepare(unlabelled, corpora["forum"], encoder)
    tokens = [*inputs.material.unlabelled, *inputs.tokens("dev"), *inputs.tokens("test")]
    seed_members(inputs.material.codebook, read(tokens, encoder), encoder)
    return inputs
