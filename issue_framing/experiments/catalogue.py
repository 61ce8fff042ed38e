"""The experiments, and which of them each profile runs."""

import math
from dataclasses import dataclass, replace
from statistics import fmean, pvariance

from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Experiment, Results
from issue_framing.settings import Settings

PAPER_SYSTEMS = ("random", "majority", "forest", "lstm", "multitask", "adversarial")
COIN_WEIGHTS = tuple(step / 10 for step in range(1, 10))  # the chance of the main task
PAPER_COINS = {"multitask": 0.5, "adversarial": 0.3}
NO_OVERLAP = "-no-overlap"
NAMES = (*PAPER_SYSTEMS, *(name + NO_OVERLAP for name in PAPER_COINS), "codebook")
CODEBOOK_ENCODER = "codebook-encoder"  # the codebook experiment on a sentence encoder
SEARCH_POINTS = {
    f"{system}-coin{coin}": (system, coin) for system in PAPER_COINS for coin in COIN_WEIGHTS
}


@dataclass(frozen=True)
class Profile:
    seeds: int
    search_seeds: int = 3
    hidden_size: int = Settings.hidden_size
    max_epochs: int | None = None
    search_max_epochs: int | None = None  # too few to choose by, so the paper's weights are used


PROFILES = {
    "sample": Profile(2, search_seeds=1, hidden_size=16, max_epochs=15),
    "quick": Profile(3, hidden_size=32, search_max_epochs=8),
    "authors": Profile(3, search_seeds=0),
    "standard": Profile(5),
    "paper": Profile(200),
}


def settings_of(name: str, has_news: bool, coin: float | None = None) -> Settings:
    """Without the news corpus, tweets are the main task instead of an auxiliary one."""
    system = name.removesuffix(NO_OVERLAP)
    base = Settings(main_task="news" if has_news else "tweets", remove_overlap=system != name)
    if system == "multitask":
        tasks = ("tweets", "quality") if has_news else ("quality",)
        return replace(base, auxiliary_tasks=tasks, main_probability=coin or PAPER_COINS[system])
    if system == "adversarial":
        return replace(base, adversarial_probability=round(1 - (coin or PAPER_COINS[system]), 9))
    return replace(base, model=system, remove_overlap=system == "codebook")


def experiment(name: str, settings: Settings, options: Options, seeds: int) -> Experiment:
    """An experiment as the user's `--seeds` and `--max-epochs` leave it."""
    profile, departures = PROFILES[options.profile], []
    if settings.hidden_size != Settings.hidden_size:
        departures.append(f"hidden size {settings.hidden_size} for {Settings.hidden_size}")
    planned = Experiment(name, settings, options.seeds or seeds, departures=tuple(departures))
    if settings.model in ("lstm", "codebook"):
        for_search = profile.search_max_epochs if settings.dev_only else None
        planned = planned.with_epoch_cap(options.max_epochs or for_search or profile.max_epochs)
    seconds = 0.5 if options.data.is_sample else estimated_seconds(planned.settings)
    return replace(planned, seconds_each=seconds)


def named_experiment(
    name: str, options: Options, has_news: bool, *, at_full_size: bool = False
) -> Experiment:
    """The experiment that `run NAME` makes."""
    profile = PROFILES[options.profile]
    if name == CODEBOOK_ENCODER:  # One seed is enough, as nothing in the run is random.
        settings = settings_of("codebook", has_news)
        return Experiment(name, settings, 1, seconds_each=120, needs_transformer=True)
    system, coin = SEARCH_POINTS.get(name, (name, None))
    settings = replace(settings_of(system, has_news, coin), dev_only=name in SEARCH_POINTS)
    settings = settings if at_full_size else sized(settings, profile)
    return experiment(name, settings, options, profile.seeds)


def estimated_seconds(settings: Settings, sentences: int | None = None) -> float:
    """For one core. `sentences` are those of the main task, if it is the user's own."""
    if settings.model != "lstm":
        return {"codebook": 20, "forest": 3}.get(settings.model, 0.5)
    sentences = sentences or (10_480 if settings.main_task == "news" else 630)
    updates = 2 * math.ceil(sentences / settings.batch_size) + 1
    epochs = min(settings.max_epochs, settings.min_epochs + settings.patience + 2)
    return 1 + epochs * updates * 0.07 * (settings.hidden_size / 100) ** 1.2


def sized(settings: Settings, profile: Profile) -> Settings:
    size = profile.hidden_size if settings.model == "lstm" else settings.hidden_size
    return replace(settings, hidden_size=size)


def search_name(system: str, coin: float) -> str:
    return f"{system}-coin{coin}"


def plan_search(options: Options, has_news: bool) -> list[Experiment]:
    profile = PROFILES[options.profile]
    return [
        experiment(
            search_name(system, coin),
            replace(sized(settings_of(system, has_news, coin), profile), dev_only=True),
            options,
            profile.search_seeds,
        )
        for system in PAPER_COINS
        for coin in COIN_WEIGHTS
        if profile.search_seeds
    ]


def chosen_coins(results: Results) -> dict[str, float]:
    """The paper's rule: the best mean dev macro-F, and of equals the smallest variance."""
    coins = dict(PAPER_COINS)
    for system in coins:
        scores = {x: results.values(search_name(system, x), "dev", "macro_f") for x in COIN_WEIGHTS}
        ranks = {coin: (fmean(each), -pvariance(each)) for coin, each in scores.items() if each}
        coins[system] = max(ranks, key=ranks.__getitem__, default=coins[system])
    return coins


def coins_to_use(results: Results) -> dict[str, float]:
    """The paper's, unless the whole search was made and trained long enough to choose by."""
    search = results.planned.get(search_name("multitask", COIN_WEIGHTS[0]))
    is_whole = search and search.settings.max_epochs >= search.settings.min_epochs
    is_whole = is_whole and all(name in results.planned for name in SEARCH_POINTS)
    return chosen_coins(results) if is_whole else PAPER_COINS


def plan_systems(options: Options, has_news: bool, coins: dict[str, float]) -> list[Experiment]:
    profile, planned = PROFILES[options.profile], []
    for name in NAMES:
        if name.endswith(NO_OVERLAP) and options.profile == "authors":
            continue
        settings = settings_of(name, has_news, coins.get(name.removesuffix(NO_OVERLAP)))
        planned.append(experiment(name, sized(settings, profile), options, profile.seeds))
    return planned
