"""The experiments, and which of them each profile runs."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean, pvariance
from typing import Any

from experiment_kit.runs.experiments import Experiment
from experiment_kit.runs.records import Results
from experiment_kit.runs.selection import Catalogue
from issue_framing.experiments.source import FramingSource
from issue_framing.settings import Settings

BASELINES, NETWORKS = ("random", "majority", "forest"), ("lstm", "multitask", "adversarial")
# Each control has its model's share of updates on the main task, and none of its other help.
CONTROLS = {"multitask": "lstm-fewer-updates", "adversarial": "adversarial-no-reversal"}
NO_OVERLAP = {"multitask": "multitask-no-overlap", "adversarial": "adversarial-no-overlap"}

COIN_WEIGHTS = tuple(step / 10 for step in range(1, 10))  # the chance of the main task
PAPER_COINS = {"multitask": 0.5, "adversarial": 0.3}
# The experiments that toss a coin, and the model whose weight each takes.
COIN_OF = {name: x for x in PAPER_COINS for name in (x, CONTROLS[x], NO_OVERLAP[x])}
SEARCH = {(x, coin): f"{x}-coin{coin}" for x, coin in product(PAPER_COINS, COIN_WEIGHTS)}


def coin_setting(name: str, coin: float) -> dict[str, Any]:
    """The setting by which this experiment gives the main task that chance."""
    if name.startswith("adversarial"):
        return {"adversarial_probability": round(1 - coin, 9)}
    return {"main_probability" if name.startswith("multitask") else "update_probability": coin}


def paper_settings(has_news: bool) -> dict[str, Settings]:
    """Without the news corpus, tweets are the main task instead of an auxiliary one."""
    lstm = Settings(main_task="news" if has_news else "tweets")
    named = {name: replace(lstm, model=name) for name in (*BASELINES, "lstm")}
    tasks = ("tweets", "quality") if has_news else ("quality",)
    named["multitask"] = replace(lstm, auxiliary_tasks=tasks, main_probability=0.5)
    named["adversarial"] = replace(lstm, adversarial_probability=0.7)
    named["lstm-fewer-updates"] = replace(lstm, update_probability=0.5)
    named["adversarial-no-reversal"] = replace(named["adversarial"], reversal_scale=0.0)
    for model, name in NO_OVERLAP.items():
        named[name] = replace(named[model], remove_overlap=True)
    for (model, coin), name in SEARCH.items():
        named[name] = replace(named[model], dev_only=True, **coin_setting(model, coin))
    return named


def adjustable(name: str) -> list[str]:
    """A search may change an experiment's own coin. Any other coin would make it another model."""
    return ["hidden_size", "max_epochs", *(coin_setting(name, 0.5) if name in COIN_OF else ())]


CATALOGUE = Catalogue(
    [*paper_settings(has_news=False).items(), *paper_settings(has_news=True).items()], adjustable
)


@dataclass(frozen=True)
class Profile:
    seeds: int
    network_seeds: int  # for the three LSTMs and their controls
    search_seeds: int = 3
    hidden_size: int = Settings.hidden_size
    max_epochs: int | None = None
    search_max_epochs: int | None = None  # too few to choose by, so the paper's weights are used


PROFILES = {
    "sample": Profile(2, 2, search_seeds=1, hidden_size=16, max_epochs=15),
    "quick": Profile(3, 3, hidden_size=32, search_max_epochs=8),
    "authors": Profile(3, 3),
    "standard": Profile(5, 10),
    "paper": Profile(200, 200),
}


def planned(profile: str) -> list[str]:
    names = [*BASELINES, *NETWORKS]
    if profile != "authors":
        names += [*SEARCH.values(), *NO_OVERLAP.values()]
    return names + (list(CONTROLS.values()) if profile in ("standard", "paper") else [])


def experiments(source: FramingSource, profile_name: str) -> dict[str, Experiment]:
    """Every experiment at a profile's size, and as `--seeds` and `--max-epochs` leave it."""
    options, profile, found = source.options, PROFILES[profile_name], {}
    for name, usual in paper_settings(bool(source.corpora.news_files)).items():
        seeds, cap = profile.seeds, profile.max_epochs
        if usual.dev_only:
            seeds, cap = profile.search_seeds, profile.search_max_epochs or cap
        elif name in (*NETWORKS, *CONTROLS.values()):
            seeds = profile.network_seeds
        found[name] = Experiment(name, usual, usual, options.seeds or seeds, source)
        if usual.model == "lstm":
            sized = found[name].with_settings(hidden_size=profile.hidden_size)
            found[name] = sized.with_epoch_cap(options.max_epochs or cap)
    return found


def best_coin(results: Results, model: str) -> float | None:
    """The paper's rule: the best mean dev macro-F, and of equals the smallest variance."""
    ranks = {}
    for coin in COIN_WEIGHTS:
        if not (scores := [x["dev"]["macro_f"] for x in results.get(SEARCH[model, coin], [])]):
            return None
        ranks[coin] = fmean(scores), -pvariance(scores)
    return max(ranks, key=ranks.__getitem__)


def with_chosen_coins(source: FramingSource, results: Results) -> dict[str, Experiment]:
    """The coins are the paper's, unless the profile searches for long enough to choose them."""
    profile = source.options.profile
    found = experiments(source, profile)
    point = found[SEARCH["multitask", 0.5]]
    if point.name in planned(profile) and point.settings.max_epochs >= point.settings.min_epochs:
        for name, model in COIN_OF.items():
            coin = best_coin(results, model) or PAPER_COINS[model]
            chosen = found[name].with_settings(**coin_setting(name, coin))
            found[name] = replace(chosen, waits_for=[SEARCH[model, x] for x in COIN_WEIGHTS])
    return found
