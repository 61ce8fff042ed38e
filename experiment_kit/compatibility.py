"""Every old spelling that programs and pickles may still use. Nothing of ours imports by them."""

import inspect
import sys
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _into(package: str, names: str) -> dict[str, str]:
    """Modules that went one level down, each as `name` or `old>new`."""
    parent, pairs = package.partition(".")[0], (name.split(">") for name in names.split())
    return {f"{parent}.{pair[0]}": f"{package}.{pair[-1]}" for pair in pairs}


# From a module or `module:name` to its place today. A bare name has stayed with its module, and
# `old=new` is a keyword argument of that function, or of that class's methods.
FORWARDS = {
    **_into("experiment_kit.engine", "graphs processes snapshots"),
    **_into("experiment_kit.runs", "plans records sweeps cluster options statistics comparison"),
    **_into("experiment_kit.storage", "files downloads tensor_files pickles corpus_files"),
    **_into("experiment_kit.storage", "data>data_folder"),
    **_into("experiment_kit.cli", "commands printing program terminal>printing table_options"),
    **_into("experiment_kit.classifiers", "applying>predictions estimators dev_split regression"),
    **_into("experiment_kit.spreadsheets", "spreadsheets.decoding>source"),
    "experiment_kit.applying:log_softmax": f"{__name__}:_log_softmax",
    "experiment_kit.estimators:Classifier": "Estimator",
    "experiment_kit.plans:Study": "chores=other_work",
    "experiment_kit.plans:dry_run": "chores=other_work",
    "experiment_kit.report.builder:Builder": "unlike=departures",
    "experiment_kit.report.content:Row": "TableRow",
    "experiment_kit.spreadsheets.columns:Record": "NumberedCells",
    **{
        f"experiment_kit.spreadsheets.excel:{x}": f"experiment_kit.spreadsheets.excel_writer:{x}"
        for x in ("write_workbook", "excel_cell")
    },
    "experiment_kit.sweeps:Chore": "WorkItem",
    "experiment_kit.sweeps:Sweep": "chores=other_work",
    "experiment_kit.table_options:Reading": "ReaderOptions",
    **_into("embeddings.vectors", "vectors>table vector_formats>formats vector_sources>sources"),
    **_into("embeddings.vectors", "portable>bundled vocabulary"),
    **_into("embeddings.encoder", "lstm packing bilstm_max conneau encoder_files>files reference"),
    **_into("embeddings.encoder", "foreign_weights initialisers array_files"),
    **_into("embeddings.nli", "nli>corpora nli_model>model pretraining"),
    "embeddings.portable:portable": "subset",
    "embeddings.pretraining:Recipe": "PretrainingSettings",
    **_into("issue_framing.data", "corpora inputs media_frames labels label_files"),
    "issue_framing.results": "issue_framing.metric",
    **_into("issue_framing.experiments", "experiments>catalogue study report tables"),
    **_into("issue_framing.experiments", "tables.datasets tables.figures tables.published"),
    **_into("issue_framing.experiments", "tables.systems classifier.experiment>codebook"),
    **_into("issue_framing.original", "reference"),
    **_into("issue_framing.classifier", "estimator spacy_component"),
    **_into("issue_framing.analysis", "agreement classifier.shares>shares"),
    **_into("issue_framing.analysis", "classifier.evaluation>evaluation"),
    **_into("issue_framing.cli", "cli>experiments scoring_commands>scoring"),
    **_into("issue_framing.cli", "classifier.commands>classifier original.commands>original"),
    "issue_framing.classifier.commands:evaluate": "issue_framing.cli.evaluate:evaluate",
    "issue_framing.classifier.commands:summarize": "issue_framing.cli.shares:summarize",
    "issue_framing.classifier.model:mix": f"{__name__}:_mix",
    "issue_framing.classifier.network:Classifier": "TrainableNetwork",
    "issue_framing.classifier.recipe:Material": "TrainingData",
    "issue_framing.classifier.recipe:Recipe": "ClassifierSettings",
    "issue_framing.classifier.shares:count_shares": f"{__name__}:_count_shares",
    "issue_framing.classifier.shares:plot_shares": "issue_framing.analysis.share_plots:plot_shares",
    "issue_framing.metric:describe": "issue_framing.cli.scoring:describe",
    "issue_framing.scoring_commands:agreement": "issue_framing.cli.agreement:agreement",
    "issue_framing.study:Needs": "RequiredData",
    **_into("arct_dynet.data", "items inputs negation cues"),
    **_into("arct_dynet.experiments", "experiments>catalogue study transfer report tables"),
    **_into("arct_dynet.experiments", "tables.authors tables.datasets tables.figures"),
    **_into("arct_dynet.experiments", "tables.models tables.published"),
    **_into("arct_dynet.original", "logs diff reference"),
    **_into("arct_dynet.classifier", "estimator"),
    **_into("arct_dynet.cli", "cli>experiments classifier.commands>classifier"),
    "arct_dynet.cli:diff": "arct_dynet.cli.original:diff",
    "arct_dynet.cli:score": "arct_dynet.cli.original:score",
    "arct_dynet.experiments:Cast": "MainExperiments",
    "arct_dynet.items:score_answers": "arct_dynet.data.answers:score_answers",
    "arct_dynet.items:write_answers": "arct_dynet.data.answers:write_answers",
    "arct_dynet.models:ArgumentModel": "arct_dynet.network:ArgumentModel",
    "arct_dynet.transfer:Encoders.chores": "pretraining_work",
    "arct_dynet.weights": "arct_dynet.models",
}
_MODULES = {key.partition(":")[0] for key in FORWARDS}


def _log_softmax(scores: Any) -> Any:
    return resolve_name("scipy.special:log_softmax")(scores, axis=1)


def _mix(scores: Any, weights: Any) -> Any:
    return _log_softmax(sum(weight * scores[name] for name, weight in weights.items()))


def _count_shares(sheet: Any, by_month: bool | None, day_first: bool | None) -> Any:
    shares = import_module("issue_framing.analysis.shares")
    return shares.tally(*shares.read_groups(sheet, by_month, day_first))


def _look_up(module: str, name: str) -> Any:
    home, target = FORWARDS.get(module), FORWARDS.get(f"{module}:{name}")
    if target and "=" not in target:
        return resolve_name(target if ":" in target else f"{home or module}:{target}")
    if home and not name.startswith("_") and name in vars(import_module(home)):
        return getattr(import_module(home), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _accept_keyword(owner: Any, name: str, old: str, new: str) -> None:
    member = vars(owner)[name]
    for method in list(vars(member)) if inspect.isclass(member) else ():
        _accept_keyword(member, method, old, new)
    if inspect.isfunction(member) and new in inspect.signature(member).parameters:

        def call(*arguments: Any, **given: Any) -> Any:
            return member(*arguments, **{new if x == old else x: given[x] for x in given})

        setattr(owner, name, wraps(member)(call))


def _add_old_names(old: str, module: ModuleType) -> None:
    vars(module).setdefault("__getattr__", partial(_look_up, old))
    for key, target in FORWARDS.items():
        if (name := key.removeprefix(f"{old}:")) != key and "=" in target:
            _accept_keyword(module, name, *target.split("="))
        elif name != key and "." in name:
            owner, _, method = name.partition(".")
            setattr(vars(module)[owner], method, getattr(vars(module)[owner], target))


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        else:  # the very module, so that a patch to either spelling reaches both
            sys.modules[self.name] = import_module(FORWARDS[self.name])
        _add_old_names(self.name, sys.modules[self.name])


class Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        if not spec or not spec.origin or ".tables." in name:  # their package has moved as well
            spec = ModuleSpec(name, None)
        spec.loader = _Loader(name, spec.origin or "")
        return spec
