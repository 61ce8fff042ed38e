"""Where the modules and names of earlier releases are today, so that programs and pickles work.

Nothing of ours imports by an old spelling. A function whose arguments were renamed, or that we no
longer need, is kept as a plain function in its package's `_old_functions.py`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# Each old module, and the module that now holds most of its names.
MOVED_MODULES = {
    "arct_dynet.classifier.commands": "arct_dynet.cli.classifier",
    "arct_dynet.cli": "arct_dynet.cli.experiments",
    "arct_dynet.cues": "arct_dynet.data.cues",
    "arct_dynet.diff": "arct_dynet.original.diff",
    "arct_dynet.estimator": "arct_dynet.classifier.estimator",
    "arct_dynet.experiments": "arct_dynet.experiments.catalogue",
    "arct_dynet.inputs": "arct_dynet.data.inputs",
    "arct_dynet.items": "arct_dynet.data.items",
    "arct_dynet.logs": "arct_dynet.original.logs",
    "arct_dynet.negation": "arct_dynet.data.negation",
    "arct_dynet.reference": "arct_dynet.original.reference",
    "arct_dynet.report": "arct_dynet.experiments.report",
    "arct_dynet.study": "arct_dynet.experiments.study",
    "arct_dynet.tables.authors": "arct_dynet.experiments.tables.authors",
    "arct_dynet.tables.datasets": "arct_dynet.experiments.tables.datasets",
    "arct_dynet.tables.figures": "arct_dynet.experiments.tables.figures",
    "arct_dynet.tables.models": "arct_dynet.experiments.tables.models",
    "arct_dynet.tables.published": "arct_dynet.experiments.tables.published",
    "arct_dynet.transfer": "arct_dynet.experiments.transfer",
    "arct_dynet.weights": "arct_dynet.models",
    "embeddings.array_files": "experiment_kit.storage.tensor_files",
    "embeddings.bilstm_max": "embeddings.encoder.bilstm_max",
    "embeddings.conneau": "embeddings.encoder.conneau",
    "embeddings.encoder_files": "embeddings.encoder.files",
    "embeddings.foreign_weights": "embeddings.encoder.foreign_weights",
    "embeddings.initialisers": "embeddings.encoder.initialisers",
    "embeddings.lstm": "embeddings.encoder.lstm",
    "embeddings.nli": "embeddings.nli.corpora",
    "embeddings.nli_model": "embeddings.nli.model",
    "embeddings.packing": "embeddings.encoder.packing",
    "embeddings.portable": "embeddings.vectors.bundled",
    "embeddings.pretraining": "embeddings.nli.pretraining",
    "embeddings.reference": "embeddings.encoder.reference",
    "embeddings.vector_formats": "embeddings.vectors.formats",
    "embeddings.vector_sources": "embeddings.vectors.sources",
    "embeddings.vectors": "embeddings.vectors.table",
    "embeddings.vocabulary": "embeddings.vectors.vocabulary",
    "experiment_kit.applying": "experiment_kit.classifiers.predictions",
    "experiment_kit.cluster": "experiment_kit.runs.cluster",
    "experiment_kit.commands": "experiment_kit.cli.commands",
    "experiment_kit.comparison": "experiment_kit.reference_checks",
    "experiment_kit.corpus_files": "experiment_kit.storage.corpus_files",
    "experiment_kit.data": "experiment_kit.storage.data_folder",
    "experiment_kit.dev_split": "experiment_kit.classifiers.dev_split",
    "experiment_kit.downloads": "experiment_kit.storage.downloads",
    "experiment_kit.estimators": "experiment_kit.classifiers.estimators",
    "experiment_kit.files": "experiment_kit.storage.files",
    "experiment_kit.graphs": "experiment_kit.engine.graphs",
    "experiment_kit.options": "experiment_kit.runs.options",
    "experiment_kit.pickles": "experiment_kit.storage.pickles",
    "experiment_kit.plans": "experiment_kit.runs.plans",
    "experiment_kit.printing": "experiment_kit.cli.printing",
    "experiment_kit.processes": "experiment_kit.engine.processes",
    "experiment_kit.program": "experiment_kit.cli.program",
    "experiment_kit.records": "experiment_kit.runs.records",
    "experiment_kit.regression": "experiment_kit.classifiers.regression",
    "experiment_kit.report.confusion": "experiment_kit.report.plots",
    "experiment_kit.snapshots": "experiment_kit.engine.snapshots",
    "experiment_kit.spreadsheets.decoding": "experiment_kit.spreadsheets.source",
    "experiment_kit.statistics": "experiment_kit.runs.statistics",
    "experiment_kit.sweeps": "experiment_kit.runs.sweeps",
    "experiment_kit.table_options": "experiment_kit.cli.table_options",
    "experiment_kit.tensor_files": "experiment_kit.storage.tensor_files",
    "experiment_kit.terminal": "experiment_kit.cli.printing",
    "issue_framing.agreement": "issue_framing.analysis.agreement",
    "issue_framing.classifier.commands": "issue_framing.cli.classifier",
    "issue_framing.classifier.evaluation": "issue_framing.analysis.evaluation",
    "issue_framing.classifier.experiment": "issue_framing.experiments.codebook",
    "issue_framing.classifier.network_inputs": "issue_framing.classifier.network",
    "issue_framing.classifier.recipe": "issue_framing.classifier.inputs",
    "issue_framing.classifier.shares": "issue_framing.analysis.shares",
    "issue_framing.cli": "issue_framing.cli.experiments",
    "issue_framing.corpora": "issue_framing.data.corpora",
    "issue_framing.estimator": "issue_framing.classifier.estimator",
    "issue_framing.experiments": "issue_framing.experiments.catalogue",
    "issue_framing.inputs": "issue_framing.data.inputs",
    "issue_framing.label_files": "issue_framing.data.label_files",
    "issue_framing.labels": "issue_framing.data.labels",
    "issue_framing.media_frames": "issue_framing.data.media_frames",
    "issue_framing.original.commands": "issue_framing.cli.original",
    "issue_framing.reference": "issue_framing.original.reference",
    "issue_framing.report": "issue_framing.experiments.report",
    "issue_framing.results": "issue_framing.metric",
    "issue_framing.scoring_commands": "issue_framing.cli.scoring",
    "issue_framing.spacy_component": "issue_framing.classifier.spacy_component",
    "issue_framing.study": "issue_framing.experiments.study",
    "issue_framing.tables.datasets": "issue_framing.experiments.tables.datasets",
    "issue_framing.tables.figures": "issue_framing.experiments.tables.figures",
    "issue_framing.tables.published": "issue_framing.experiments.tables.published",
    "issue_framing.tables.systems": "issue_framing.experiments.tables.systems",
}

# These held nothing but modules.
REMOVED_PACKAGES = ("arct_dynet.tables", "issue_framing.tables")

# The names that did not simply stay with their module, each with its "module:name" today.
MOVED_NAMES = {
    "arct_dynet.cli": {
        "diff": "arct_dynet.cli.original:diff",
        "score": "arct_dynet.cli.original:score",
    },
    "arct_dynet.experiments": {"Cast": "arct_dynet.experiments.catalogue:MainExperiments"},
    "arct_dynet.items": {
        "score_answers": "arct_dynet.data.answers:score_answers",
        "write_answers": "arct_dynet.data.answers:write_answers",
    },
    "arct_dynet.models": {"ArgumentModel": "arct_dynet.network:ArgumentModel"},
    "arct_dynet.report": {"tables": "arct_dynet._old_functions:tables"},
    "arct_dynet.tables.figures": {"figures": "arct_dynet._old_functions:figures"},
    "arct_dynet.tables.models": {
        "adversarial": "arct_dynet._old_functions:adversarial",
        "claims": "arct_dynet._old_functions:claims",
        "other_models": "arct_dynet._old_functions:other_models",
        "probe": "arct_dynet._old_functions:probe",
        "table_2": "arct_dynet._old_functions:table_2",
    },
    "embeddings.nli_model": {"NliModel": "embeddings.nli.model:PairClassifier"},
    "embeddings.portable": {"portable": "embeddings.vectors.bundled:subset"},
    "embeddings.pretraining": {"Recipe": "embeddings.nli.recipe:PretrainingRecipe"},
    "experiment_kit.applying": {"log_softmax": "experiment_kit._old_functions:log_softmax"},
    "experiment_kit.estimators": {"Classifier": "experiment_kit.classifiers.estimators:Estimator"},
    "experiment_kit.plans": {"Study": "experiment_kit.runs.study:Study"},
    "experiment_kit.report.builder": {"Builder": "experiment_kit._old_functions:Builder"},
    "experiment_kit.report.content": {"Row": "experiment_kit.report.content:TableRow"},
    "experiment_kit.report.formats": {"escape_latex": "experiment_kit.report.latex:escape_latex"},
    "experiment_kit.spreadsheets": {
        "defuse": "experiment_kit.spreadsheets.cells:escape_formula",
        "undefuse": "experiment_kit.spreadsheets.cells:unescape_formula",
    },
    "experiment_kit.spreadsheets.cells": {
        "defuse": "experiment_kit.spreadsheets.cells:escape_formula",
        "undefuse": "experiment_kit.spreadsheets.cells:unescape_formula",
    },
    "experiment_kit.spreadsheets.columns": {
        "Record": "experiment_kit.spreadsheets.columns:NumberedCells"
    },
    "experiment_kit.spreadsheets.dates": {
        "checked": "experiment_kit._old_functions:checked",
        "month_of_count": "experiment_kit._old_functions:month_of_count",
    },
    "experiment_kit.statistics": {"Estimate": "experiment_kit.runs.statistics:MeanWithMargin"},
    "experiment_kit.storage.downloads": {
        "unreachable_host": "experiment_kit._old_functions:unreachable_host"
    },
    "experiment_kit.sweeps": {"Chore": "experiment_kit.runs.sweeps:WorkItem"},
    "experiment_kit.table_options": {"Reading": "experiment_kit.spreadsheets:ReaderOptions"},
    "issue_framing.classifier.codebook": {
        "checked": "issue_framing.classifier.codebook:build_codebook"
    },
    "issue_framing.classifier.commands": {
        "evaluate": "issue_framing.cli.evaluate:evaluate",
        "summarize": "issue_framing.cli.shares:summarize",
    },
    "issue_framing.classifier.fitting": {"fit": "issue_framing._old_functions:fit"},
    "issue_framing.classifier.members": {"Linear": "issue_framing.classifier.members:Regression"},
    "issue_framing.classifier.model": {"mix": "issue_framing._old_functions:mix"},
    "issue_framing.classifier.network": {
        "Classifier": "issue_framing._old_network:Classifier",
        "train": "issue_framing._old_network:train",
    },
    "issue_framing.classifier.network_inputs": {
        "network_inputs": "issue_framing._old_network:network_inputs"
    },
    "issue_framing.classifier.recipe": {
        "Material": "issue_framing.classifier.inputs:TrainingData",
        "Recipe": "issue_framing.classifier.inputs:ClassifierSettings",
        "Tokens": "issue_framing.classifier.texts:Tokens",
        "tokens_of": "issue_framing.classifier.texts:tokens_of",
    },
    "issue_framing.classifier.shares": {
        "count_shares": "issue_framing._old_functions:count_shares",
        "plot_shares": "issue_framing.analysis.share_plots:plot_shares",
    },
    "issue_framing.label_files": {
        "check_same_length": "experiment_kit.spreadsheets.pairing:check_same_length"
    },
    "issue_framing.metric": {"describe": "issue_framing.cli.scoring:describe"},
    "issue_framing.report": {"tables": "issue_framing._old_functions:tables"},
    "issue_framing.scoring_commands": {"agreement": "issue_framing.cli.agreement:agreement"},
    "issue_framing.study": {"Needs": "issue_framing.experiments.study:RequiredData"},
}


def old_names(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which finds the names that it had in an earlier release."""

    def look_up(name: str) -> Any:
        if name in MOVED_NAMES.get(module, {}):
            return resolve_name(MOVED_NAMES[module][name])
        if module in MOVED_MODULES and not name.startswith("_"):
            names_today = vars(import_module(MOVED_MODULES[module]))
            if name in names_today:
                return names_today[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return look_up


class OldModules(MetaPathFinder, Loader):
    """Stands in for a file at each old path. Python asks it only when it finds no real one."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in MOVED_MODULES or name in REMOVED_PACKAGES:
            return ModuleSpec(name, self, is_package=name in REMOVED_PACKAGES)
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in MOVED_NAMES:
            vars(module)["__getattr__"] = old_names(name)
        elif name in MOVED_MODULES:  # none of its names has changed, so it is today's module
            sys.modules[name] = import_module(MOVED_MODULES[name])
