"""The experiments, under the authors' names, and which of them each profile runs.

A name reads: t(ransferred) or r(andom) encoder, its size, `fw` for frozen word vectors, the
model, and the training set. Those of size 100 outside Table 1 are our small copies, and a part
after a hyphen names one change to the training.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from arct_dynet.models import MODELS
from arct_dynet.settings import Settings
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment

SIZES = (100, 300, 512, 1024, 2048)
SMALL = 100
COMP_RATES = {100: 0.003, 300: 0.002, 512: 0.003, 1024: 0.004, 2048: 0.002}
LINEAR_RATES = {100: 0.2, 300: 0.02, 512: 0.02, 1024: 0.003, 2048: 0.003}
TRAINING_SETS = {"": "full", "Half": "half", "N": "unbalanced", "NRule": "unbalanced by rule"}
SEARCH_GRID = tuple(product((0.001, 0.002, 0.003, 0.004), (0.1, 0.01)))  # rate, dropout
# What `arct train` gives users: no cancelled path, and no padding in the max-pool.
USER_DEFAULTS = Settings("interaction", SMALL, zero_padded=False, learning_rate=0.002, shuffle=True)

# The changes that test the claims of the paper's section 2.2.
TRAINING_CHANGES: dict[str, dict[str, Any]] = {
    "frozen": {"encoder_rate_factor": 0.0},
    "encoder0.1": {"encoder_rate_factor": 0.1},
    "encoder0.01": {"encoder_rate_factor": 0.01},
    "l2-0.1": {"l2": 0.1, "dropout": 0.0},
    "l2-0.01": {"l2": 0.01, "dropout": 0.0},
    "l2-0.001": {"l2": 0.001, "dropout": 0.0},
    "steady": {"schedule": "steady"},
    "tuned-vectors": {"vector_rate_factor": 0.01},
}
# Few of our runs keep epoch 1 or 2, so these stop there to show the train accuracy of those epochs.
EARLY_EPOCHS = (1, 2)


def _experiments() -> dict[str, Settings]:
    named = {}
    for size, kind in product(SIZES, "rt"):
        comp = Settings("comp", size, transfer=kind == "t", learning_rate=COMP_RATES[size])
        named[f"{kind}{size}fwcomp"] = comp
        rate = 0.002 if (kind, size) == ("t", 2048) else LINEAR_RATES[size]
        named[f"{kind}{size}fwlin"] = replace(comp, model="linear", learning_rate=rate)
    for size, (suffix, training_set) in product((SMALL, 512), TRAINING_SETS.items()):
        comp = replace(named[f"t{size}fwcomp"], training_set=training_set)
        named[f"t{size}fwcomp{suffix}"] = comp
        named[f"t{size}fwcompc{suffix}"] = replace(comp, model="corr", learning_rate=0.002)
    for size in (SMALL, 640):
        named[f"t{size}fwcomprw2"] = Settings("comp-rw", size, transfer=True, learning_rate=0.006)
    named["compX"] = replace(named["t2048fwcomp"], vector_rate_factor=0.01)
    named["compX100"] = replace(named["compX"], size=SMALL)
    named["r100fwinter"] = replace(USER_DEFAULTS, adversarial_test=True)
    for name in ("t100fwcomp", "t512fwcomp", "r100fwinter"):
        base = named[name]
        named[f"{name}Adv"] = replace(base, training_set="adversarial", adversarial_test=True)
    for size in (SMALL, 512):
        for suffix, changes in TRAINING_CHANGES.items():
            named[f"t{size}fwcomp-{suffix}"] = replace(named[f"t{size}fwcomp"], **changes)
        for count in EARLY_EPOCHS:
            named[f"r{size}fwcomp-epochs{count}"] = replace(
                named[f"r{size}fwcomp"], max_epochs=count
            )
    return named


EXPERIMENTS = _experiments()


@dataclass(frozen=True)
class Profile:
    sizes: tuple[int, ...]  # of Table 1
    seeds: int  # for Table 1
    other_seeds: int
    search_seeds: int
    is_small: bool = False  # the other tables use the small encoder
    is_complete: bool = False  # every size of every model, and every search
    other_max_epochs: int | None = None  # outside Tables 1 and 2 and Figure 3
    released_only: bool = False  # what the paper reports, and its authors' files suffice for


PROFILES = {
    "sample": Profile((SMALL,), 2, 2, 2, is_small=True, other_max_epochs=2),
    "quick": Profile((SMALL,), 3, 3, 3, is_small=True, other_max_epochs=3),
    "authors": Profile(SIZES[:3], 3, 3, 0, released_only=True),
    "standard": Profile(SIZES[:3], 10, 5, 3),
    "paper": Profile(SIZES, 200, 200, 20, is_complete=True),
}


@dataclass(frozen=True)
class MainExperiments:
    """The experiments that stand for the paper's in a profile."""

    comp: str
    reason_only: str
    submission: str
    adversarial: str
    training_claims: str = f"t{SMALL}fwcomp"  # what the changes of section 2.2 are made to

    @classmethod
    def of(cls, profile: Profile) -> "MainExperiments":
        size, reason_only_size = (SMALL, SMALL) if profile.is_small else (512, 640)
        return cls(
            comp=f"t{size}fwcomp",
            reason_only=f"t{reason_only_size}fwcomprw2",
            submission="compX" if profile.is_complete else "compX100",
            adversarial=f"t{512 if profile.is_complete else SMALL}fwcompAdv",
            training_claims=f"t{512 if profile.is_complete else SMALL}fwcomp",
        )


def search_name(base: str, rate: float, dropout: float) -> str:
    return f"{base}-rate{rate}-dropout{dropout}"


def _search_points() -> dict[str, Settings]:
    bases = [f"{kind}{size}fwcomp" for size in SIZES for kind in "rt"]
    return {
        search_name(base, rate, dropout): replace(
            EXPERIMENTS[base], learning_rate=rate, dropout=dropout, dev_only=True
        )
        for base, (rate, dropout) in product(bases, SEARCH_GRID)
    }


SEARCH_POINTS = _search_points()


def searched(profile: Profile) -> list[str]:
    if profile.is_complete:
        return [f"{kind}{size}fwcomp" for size in SIZES for kind in "rt"]
    return [f"t{SMALL}fwcomp"]


def plan(options: Options) -> list[Experiment]:
    profile = PROFILES[options.profile]
    chosen = MainExperiments.of(profile)
    first = [f"{kind}{size}fwcomp" for size in profile.sizes for kind in "rt"]
    linear_sizes = SIZES if profile.is_complete else (SMALL,)
    # These are compared with Table 1's COMP, so they must train as long as it does.
    rivals = [f"{chosen.comp}{model}{suffix}" for model in ("", "c") for suffix in TRAINING_SETS]
    rivals = [name for name in (*rivals, chosen.reason_only) if name not in first]
    others = [f"{kind}{size}fwlin" for size in linear_sizes for kind in "rt"]
    others += [chosen.submission, chosen.adversarial, "r100fwinter", "r100fwinterAdv"]
    if profile.released_only:
        first = [name for name in first if name[0] == "r" or name == chosen.comp]
        names = [name for name in first + rivals if not name.endswith("Rule")]
        return [experiment(name, options, profile.seeds) for name in names]
    cap = profile.other_max_epochs
    planned = [experiment(name, options, profile.seeds) for name in first]
    rivals += [f"{chosen.training_claims}-{suffix}" for suffix in TRAINING_CHANGES]
    early_sizes = [size for size in (SMALL, 512) if size in profile.sizes]
    rivals += [f"r{size}fwcomp-epochs{count}" for size in early_sizes for count in EARLY_EPOCHS]
    planned += [experiment(name, options, profile.other_seeds) for name in rivals]
    planned += [experiment(name, options, profile.other_seeds, cap) for name in others]
    for base, point in product(searched(profile), SEARCH_GRID):
        planned.append(experiment(search_name(base, *point), options, profile.search_seeds, cap))
    return planned


def experiment(
    name: str,
    options: Options,
    seeds: int,
    max_epochs: int | None = None,
    settings: Settings | None = None,
) -> Experiment:
    """An experiment as the user's `--seeds` and `--max-epochs` leave it."""
    settings = settings or EXPERIMENTS.get(name) or SEARCH_POINTS[name]
    planned = Experiment(name, settings, options.seeds or seeds)
    planned = planned.with_epoch_cap(options.max_epochs or max_epochs)
    seconds = 0.5 if options.data.is_sample else estimated_seconds(planned.settings)
    return replace(planned, seconds_each=seconds)


def encoder_seconds(size: int) -> float:
    """Roughly what one epoch of COMP takes on one core. It follows the LSTM's matrices."""
    return 0.6 + 2.4e-5 * size * (size + 200)


def estimated_seconds(settings: Settings) -> float:
    sentences = 1 if MODELS[settings.model].argument_cancels else 2
    items = {"half": 0.55, "adversarial": 2}.get(settings.training_set, 1)
    epochs = min(settings.max_epochs, 9) + (0 if settings.dev_only else 2)
    return 0.5 + epochs * items * sentences * encoder_seconds(settings.size)


def estimated_megabytes(settings: Settings) -> float:
    """With the forked copy of the kept epoch. Fitted to COMP's peaks at d = 512 and 2048."""
    sentences = (1 if MODELS[settings.model].argument_cancels else 2) * settings.batch_size / 16
    return 250 + 6e-4 * settings.size**2 + 0.5 * settings.size * max(sentences, 1)
