"""How `describe` words the facts of the run that a saved model comes from."""

from collections.abc import Mapping
from typing import Any

from experiment_kit.runs import departures


def run_sentences(training: Mapping[str, Any]) -> list[str]:
    """The experiment, seed, data, stand-ins, scores and software, as far as they are recorded."""
    sentences = []
    if "experiment" in training:
        seed = f", with seed {training['seed']}" if "seed" in training else ""
        sentences.append(f"It comes from the experiment {training['experiment']}{seed}.")
    if data := training.get("data"):
        if isinstance(data, Mapping):
            data = ", ".join(f"{name} ({role})" for role, name in data.items())
        sentences.append(f"Its data: {data}.")
    for text in training.get("stand_ins") or ():  # Release 1.2.0 stored phrases here.
        old = departures.sentences(departures.from_old_wording(text))
        sentences += [text] if text.endswith(".") else old or [f"Changed from the paper: {text}."]
    if scores := training.get("scores"):
        listed = ", ".join(f"{_score_name(key)} {value:.3f}" for key, value in scores.items())
        sentences.append(f"Its scores in that run: {listed}.")
    if versions := training.get("versions"):
        listed = ", ".join(f"{name} {version}" for name, version in versions.items())
        sentences.append(f"Software: {listed}.")
    else:
        sentences.append("The file records no software versions.")
    return sentences


def _score_name(key: str) -> str:
    return key.replace("cro_f", "cro-F").replace("_", " ")
