"""Records with chosen scores, for testing tables without training anything."""

import json

from experiment_kit.storage.files import digest

COMMON = {
    "format": 2,
    "departures": [],
    "settings": {},
    "checksums": {"file": "ab" * 32},
    "method_revision": 2,
    "dynet": "2.2",
    "versions": {"dynet38": "2.2"},
    "engine": {"batching": "packed", "device": "cpu"},
    "cpu_seconds": 1.0,
    "processor": "a processor",
}


def results_of(runs):
    """`runs` has, for each experiment, what each seed's record holds beyond the usual keys."""
    return {
        name: [COMMON | {"name": name, "seed": seed} | x for seed, x in enumerate(scores, 1)]
        for name, scores in runs.items()
    }


def write_folder(folder, records):
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    for record in records:
        text = json.dumps(record | {"digest": digest(record)})
        (folder / f"runs/{digest(record)}.json").write_text(text)
    return folder


def arct_run(test, *, published=None, train=0.8, dev=0.65, rates=(0.003, 0.003)):
    """The run keeps its last epoch."""
    return {
        "test_accuracy": test,
        "published_protocol_test_accuracy": published or test,
        "train_accuracy": train,
        "published_protocol_train_accuracy": train,
        "dev_accuracy": dev,
        "adversarial_test_accuracy": 0.5,
        "probe": {"accuracy": test, "changed_predictions": 0.0, "largest_change": 1e-7},
        "encoder": {"source": "pre-trained here", "file": "nli.safetensors", "origin": {}},
        "kept_epoch": len(rates),
        "history": [{"rate": rate} for rate in rates],
    }


def framing_run(score, **by_frame):
    scores = dict.fromkeys(("macro_p", "macro_r", "macro_f", "micro_f"), score)
    scores["per_class"] = {
        frame: {"f": by_frame.get(f"f{frame}", score)} for frame in ("1", "13", "5", "6", "7")
    }
    return {
        "dev": scores,
        "test": scores,
        "settings": {"main_task": "tweets", "auxiliary_tasks": []},
    }
