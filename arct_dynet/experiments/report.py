"""The ARCT paper's part of the report."""

from arct_dynet.experiments import catalogue
from arct_dynet.experiments.source import ArctSource
from arct_dynet.experiments.tables import authors, claims, datasets, models
from arct_dynet.original import logs
from embeddings.vectors.sources import GLOVE_840B
from experiment_kit.report.blocks import Block
from experiment_kit.report.making import Paper
from experiment_kit.runs.departures import Departure
from experiment_kit.runs.options import Options
from experiment_kit.runs.records import Record

HEADING = Block(
    "arct",
    [2, 0],
    "Argument reasoning comprehension (Niven and Kao 2018)",
    "Each item has a claim, a reason and two warrants. The task is to pick the warrant that makes "
    "the claim follow from the reason, so guessing scores 0.5. Every model encodes the sentences "
    "with a BiLSTM, which starts either from random weights or, “transferred”, from pre-training "
    "on natural language inference (NLI). The paper's figures are means of 200 runs.",
)
TERMS = {
    r"\bd\b": "The BiLSTM encoder has d units in each direction.",
    r"COMP\b": "COMP, the paper's main model, scores each warrant on its own.",
    r"CORR\b": "CORR scores both warrants together.",
    r"COMP-RW": "COMP-RW is COMP without the claim.",
    r"[Hh]eld[ -]out": "“Held out” means that the model never learns from the test set.",
    r"[Pp]rotocol": "Under the published protocol, as in the authors' code, the model is updated "
    "on each test batch just after that batch is scored. Only this is compared with the paper.",
    r"\b[tr]\d+fw": "In a name such as t512fwcomp, t is a transferred encoder and r a random one, "
    "512 is its size, fw means frozen word vectors, and the rest names the model and its training.",
}
PARTS = {
    "arct-claims": claims.about_models,
    "arct-training-claims": claims.about_training,
    "arct-encoder-variation": claims.encoder_variation,
    "arct-table-1": models.table_1,
    "arct-table-2": models.table_2,
    "arct-figure-1": authors.figure_1,
    "arct-figure-3": authors.figure_3,
    "arct-other-models": models.other_models,
    "arct-search": models.search,
    "arct-sizes": datasets.sizes,
    "arct-parameters": datasets.parameters,
    "arct-negation": datasets.negations,
    "arct-protocols": models.protocols,
    "arct-probe": models.probe,
    "arct-adversarial": models.adversarial,
    "arct-cues": datasets.cue_words,
    "arct-against-logs": authors.against_logs,
    "arct-kept-epochs": authors.kept_epochs,
    "arct-recomputed": authors.recomputed,
}


def _slice_of_glove(record: Record) -> list[Departure]:
    name = record.get("vectors", "")
    return [Departure("part of the vectors", name)] if name.startswith(f"{GLOVE_840B}.") else []


def paper(options: Options) -> Paper:
    source, plan = ArctSource(options), catalogue.plan(options.profile)
    unplanned = catalogue.PROFILES[options.profile].seeds, None
    experiments = {
        name: catalogue.experiment(name, source, *plan.get(name, unplanned))
        for name in catalogue.EXPERIMENTS
    }
    return Paper(
        options,
        "arct",
        HEADING,
        TERMS,
        logs.PAPER_RUNS,
        PARTS,
        datasets.facts(source.sets) | authors.facts(options.data),
        catalogue.CATALOGUE,
        lambda results: experiments,
        list(plan),
        _slice_of_glove,
    )
