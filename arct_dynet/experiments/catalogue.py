"""The experiments, under the authors' names, and which of them each profile runs.

A name reads: t(ransferred) or r(andom) encoder, its size, `fw` for frozen word vectors, the
model, and the training set. Those of size 100 outside Table 1 are our small copies, and a part
after a hyphen names one change to the training.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from arct_dynet.settings import Settings
from experiment_kit.runs.experiments import Experiment, Source
from experiment_kit.runs.selection import Catalogue

SIZES = (100, 300, 512, 1024, 2048)
SMALL = 100
COMP_RATES = {100: 0.003, 300: 0.002, 512: 0.003, 1024: 0.004, 2048: 0.002}
LINEAR_RATES = {100: 0.2, 300: 0.02, 512: 0.02, 1024: 0.003, 2048: 0.003}
TRAINING_SETS = {"": "full", "Half": "half", "N": "unbalanced", "NRule": "unbalanced by rule"}
TABLE_1 = tuple(f"{kind}{size}fwcomp" for size in SIZES for kind in "rt")
SEARCH_GRID = {
    (rate, dropout): f"-rate{rate}-dropout{dropout}"
    for rate, dropout in product((0.001, 0.002, 0.003, 0.004), (0.1, 0.01))
}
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
# COMP on encoders from other seeds of pre-training, which show how much that seed matters.
OTHER_ENCODERS = {f"t512fwcomp-pretraining{seed}": seed for seed in (2, 3)}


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
    for name, seed in OTHER_ENCODERS.items():
        named[name] = replace(named["t512fwcomp"], pretraining_seed=seed)
    for name, ((rate, dropout), suffix) in product(TABLE_1, SEARCH_GRID.items()):
        changes = {"learning_rate": rate, "dropout": dropout, "dev_only": True}
        named[name + suffix] = replace(named[name], **changes)
    return named


EXPERIMENTS = _experiments()
CATALOGUE = Catalogue(list(EXPERIMENTS.items()), lambda name: ["max_epochs"])


@dataclass(frozen=True)
class Profile:
    sizes: tuple[int, ...]  # of Table 1
    size: int  # of Table 2 and the figures
    seeds: int  # for Table 1
    other_seeds: int
    search_seeds: int
    other_max_epochs: int | None = None  # for what the paper does not tabulate


PROFILES = {
    "sample": Profile((SMALL,), SMALL, 2, 2, 2, other_max_epochs=2),
    "quick": Profile((SMALL,), SMALL, 3, 3, 3, other_max_epochs=3),
    "authors": Profile(SIZES[:3], 512, 3, 3, 3),
    "standard": Profile(SIZES[:3], 512, 10, 5, 3),
    "paper": Profile(SIZES, 512, 200, 200, 20),
}


def plan(profile_name: str) -> dict[str, tuple[int, int | None]]:
    """The experiments that a profile runs, each with its seeds and its cap on epochs."""
    profile, is_complete = PROFILES[profile_name], profile_name == "paper"
    table_1 = [name for name in TABLE_1 if EXPERIMENTS[name].size in profile.sizes]
    # These are compared with Table 1's COMP, so they must train as long as it does.
    comp = f"t{profile.size}fwcomp"
    rivals = [f"{comp}{model}{suffix}" for model in ("", "c") for suffix in TRAINING_SETS]
    rivals.append(f"t{SMALL if profile.size == SMALL else 640}fwcomprw2")
    if profile_name == "authors":  # what the paper reports, and its authors' files suffice for
        names = [name for name in table_1 if name[0] == "r"] + rivals
        return {name: (profile.seeds, None) for name in names if not name.endswith("Rule")}
    varied = comp if is_complete else f"t{SMALL}fwcomp"
    rivals += [f"{varied}-{suffix}" for suffix in TRAINING_CHANGES]
    rivals += [f"r{x}fwcomp-epochs{y}" for x in (SMALL, profile.size) for y in EARLY_EPOCHS]
    rivals += OTHER_ENCODERS if profile.size == 512 else []
    bases = table_1 if is_complete else table_1[:2]
    others = [name.replace("comp", "lin") for name in bases]
    others += ["compX" if is_complete else "compX100", f"{varied}Adv"]
    others += ["r100fwinter", "r100fwinterAdv"]
    search = [x + y for x in (bases if is_complete else [varied]) for y in SEARCH_GRID.values()]
    return {
        **dict.fromkeys(rivals, (profile.other_seeds, None)),
        **dict.fromkeys(table_1, (profile.seeds, None)),
        **dict.fromkeys(others, (profile.other_seeds, profile.other_max_epochs)),
        **dict.fromkeys(search, (profile.search_seeds, profile.other_max_epochs)),
    }


def experiment(name: str, source: Source, seeds: int, cap: int | None = None) -> Experiment:
    """An experiment as the user's `--seeds` and `--max-epochs` leave it."""
    usual, options = EXPERIMENTS[name], source.options
    planned = Experiment(name, usual, usual, options.seeds or seeds, source)
    return planned.with_epoch_cap(options.max_epochs or cap)
