"""Recording what a model learnt from, and wording that for a methods section."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from embeddings.pretrained import SentenceModel
from experiment_kit.runs.records import versions
from issue_framing.applied.classifier.codebook import SHIPPED, read_codebook
from issue_framing.applied.classifier.inputs import ClassifierSettings, TrainingData
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.classifier.members import Member, Network, Regression
from issue_framing.applied.classifier.model import FrameModel
from issue_framing.applied.classifier.paper_model import PAPER, PaperModel
from issue_framing.applied.classifier.scoring import THRESHOLD

MEMBER_NAMES = {
    "seeds": "the similarity of a text's words to each frame's seed words",
    "prototypes": "the similarity of the whole text to the mean of each frame's seeds",
    "linear": "a logistic regression on tf-idf and {summary}",
    "network": "a {network} trained in DyNet",
    "codebook_linear": "a logistic regression that learnt from the codebook's labels",
    "codebook_network": "a {network} that learnt from the codebook's labels",
}


def provenance(data: TrainingData, settings: ClassifierSettings) -> dict[str, Any]:
    """The facts about its training that a model keeps in its file."""
    counts = Counter(label for post in data.labelled for label in post.labels)
    return {
        "codebook": data.codebook,
        "seed": settings.seed,
        "label_counts": dict(counts.most_common()),
        "unlabelled": len(data.unlabelled),
        "auxiliary": list(map(len, data.auxiliary)),
        "own_dev": bool(data.dev),
        "settings": {
            x: int(getattr(settings, x)) for x in ("size", "max_epochs", "frequent_words")
        },
        "versions": versions(),
    }


def describe(model: AnyFrameModel) -> dict[str, Any]:
    """Return the recorded facts, a paragraph of `methods` and a list of works to `cite`."""
    if isinstance(model, PaperModel):
        return model.describe()
    encoder = model.vectors if isinstance(model.vectors, SentenceModel) else None
    return {
        "labels": model.labels,
        "multi_label": model.multi_label,
        "vectors": None if encoder else model.vectors.name,
        "sentence_encoder": encoder and {"name": encoder.name, "revision": encoder.revision},
        "weights": model.weights,
        **model.training,
        "methods": " ".join([*_what_it_is(model), *_what_it_learnt_from(model)]),
        "cite": list(_references(model)),
    }


def _what_it_is(model: FrameModel) -> Iterator[str]:
    labels = f"{len(model.labels)} frames ({'; '.join(model.labels)})"
    if model.multi_label:
        yield f"The classifier gives each of {labels} its own probability, and a text"
        yield f"every frame whose probability is at least {THRESHOLD:.2f}, which may be none."
    else:
        yield f"The classifier gives a text the likeliest of {labels}."
    if isinstance(model.vectors, SentenceModel):
        yield f"It reads texts through the frozen sentence encoder {model.vectors.name}"
        yield f"(revision {model.vectors.revision})."
        kinds = {"summary": "the encoder's vector", "network": "network with one hidden layer"}
    else:
        yield f"It reads texts through the frozen word vectors {model.vectors.name}."
        kinds = {"summary": "the mean word vector", "network": "max-pooled BiLSTM"}
    parts = [
        f"{MEMBER_NAMES[x].format(**kinds)} (weight {y:.2g})" for x, y in model.weights.items()
    ]
    yield f"A frame's score is {'the sum of: ' * (len(parts) > 1)}{'; '.join(parts)}."


def _what_it_learnt_from(model: FrameModel) -> Iterator[str]:
    training = model.training
    if examples := training.get("examples"):
        counts = "; ".join(f"{x} {n:,}" for x, n in training.get("label_counts", {}).items())
        yield f"It learnt from {examples:,} labelled texts{f' ({counts})' if counts else ''}."
    if codebook := training.get("codebook"):
        seeds = sum(map(len, codebook.values()))
        yield f"Its codebook has {seeds:,} seed words or phrases."
        if count := training.get("unlabelled"):
            yield f"{count:,} unlabelled texts were used to standardise the codebook's scores."
    if training.get("on_top_of_codebook") and "linear" in model.members:
        yield "The regression on the labelled texts was fitted on top of the codebook's scores,"
        yield "so that it learnt only the codebook's mistakes."
    if not examples:
        yield "It learnt from no text that a person had labelled."
    if count := training.get("model_labelled"):
        yield f"The codebook itself labelled the {count:,} texts of which it was surest."
    if _learnt_auxiliary_tasks(model):
        sizes = training["auxiliary"]
        yield f"The network also learnt {len(sizes)} auxiliary task(s) of {sum(sizes):,} texts."
    if _had_adversary(model):
        count = training["unlabelled"]
        yield f"It was trained against a domain adversary on {count:,} unlabelled texts."
    if dev := training.get("dev"):
        metric = (
            "the standard multi-label metric" if model.multi_label else "Hartmann et al.'s metric"
        )
        yield f"On {dev['examples']:,} development texts, micro-F was {dev['micro_f']:.3f} and"
        yield f"macro-F {dev['macro_f']:.3f}, by {metric}."
        if examples and training.get("chosen_on_dev", True):
            yield "Settings were chosen on those texts, so these scores are optimistic."
    yield f"The random seed was {training.get('seed', 'not recorded')}."
    software = ", ".join(f"{name} {x}" for name, x in training.get("versions", {}).items())
    yield f"Software: {software or 'framing-arct-dynet; the versions were not recorded'}."


def _has(model: FrameModel, kind: type[Member]) -> bool:
    return any(isinstance(member, kind) for member in model.members.values())


def _learnt_auxiliary_tasks(model: FrameModel) -> bool:
    return _has(model, Network) and bool(model.training.get("auxiliary"))


def _had_adversary(model: FrameModel) -> bool:
    training = model.training
    return "network" in model.members and bool(
        training.get("examples") and training.get("unlabelled")
    )


def _references(model: FrameModel) -> Iterator[str]:
    """Cite only what the saved model uses. A network that got no weight on dev is left out."""
    from_paper = ["the task"]
    if _learnt_auxiliary_tasks(model):
        from_paper.append("multi-task training")
    if _had_adversary(model):
        from_paper.append("adversarial training")
    if model.training.get("dev") and not model.multi_label:
        from_paper.append("the metric")
    yield f"{PAPER}, NAACL: {', '.join(from_paper)}"
    codebook, shipped = model.training.get("codebook") or {}, read_codebook(SHIPPED)
    if any(shipped.get(frame) == seeds for frame, seeds in codebook.items()):
        yield "Boydstun et al. (2014): the Policy Frames. Their seed words here are model-written"
    if isinstance(model.vectors, SentenceModel):
        yield "Reimers and Gurevych (2019), Sentence-BERT, EMNLP: sentence-transformers"
        yield f"The makers of {model.vectors.name}, as its model card asks"
    elif model.vectors.name.startswith("glove"):
        yield "Pennington, Socher and Manning (2014), GloVe, EMNLP: the word vectors"
    else:
        yield f"The makers of the word vectors {model.vectors.name}"
    if _has(model, Network):
        yield "Neubig et al. (2017), DyNet: The Dynamic Neural Network Toolkit"
    if _has(model, Regression):
        yield "Pedregosa et al. (2011), Scikit-learn: Machine Learning in Python, JMLR"
