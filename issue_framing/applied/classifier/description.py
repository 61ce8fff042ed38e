"""What a model is and learnt from, in words fit for a methods section."""

from collections.abc import Iterator, Mapping
from typing import Any

from embeddings.pretrained import SentenceModel
from experiment_kit.user_files.saved_runs import run_sentences
from issue_framing.applied.classifier.codebook import SHIPPED, read_codebook
from issue_framing.applied.classifier.loading import AnyFrameModel
from issue_framing.applied.classifier.model import FrameModel

PAPER = (
    "Hartmann, Jansen, Augenstein and Søgaard (2019), Issue Framing in Online Discussion Fora, "
    "NAACL"
)
DYNET = "Neubig et al. (2017), DyNet: The Dynamic Neural Network Toolkit"
SCIKIT_LEARN = "Pedregosa et al. (2011), Scikit-learn: Machine Learning in Python, JMLR"
SOFTWARE = {"network": [DYNET], "lstm": [DYNET], "linear": [SCIKIT_LEARN], "forest": [SCIKIT_LEARN]}
MEMBER_NAMES = {
    "seeds": "the similarity of a text's words to each frame's seed words",
    "prototypes": "the similarity of the whole text to the mean of each frame's seeds",
    "linear": "a logistic regression on tf-idf and {summary}",
    "network": "a {network} trained in DyNet",
    "codebook_linear": "a logistic regression that learnt from the codebook's labels",
    "codebook_network": "a {network} that learnt from the codebook's labels",
}


def describe(model: AnyFrameModel) -> dict[str, Any]:
    """Return the recorded facts, a paragraph of `methods` and a list of works to `cite`."""
    vectors, cite = model.vectors, [PAPER]
    facts = {"labels": model.labels, "multi_label": model.multi_label, **model.training}
    facts |= {"vectors": None, "sentence_encoder": None}
    labels = f"{len(model.labels)} frames ({'; '.join(model.labels)})"
    methods = [f"The model gives a text the likeliest of {labels}."]
    if model.multi_label:
        methods = [f"The model gives a text each of {labels} whose probability is at least 1/3."]
    if isinstance(vectors, SentenceModel):
        facts["sentence_encoder"] = {"name": vectors.name, "revision": vectors.revision}
        methods.append(
            f"It reads texts through the frozen sentence encoder {vectors.name} "
            f"(revision {vectors.revision})."
        )
        cite += [
            "Reimers and Gurevych (2019), Sentence-BERT, EMNLP: sentence-transformers",
            f"The makers of {vectors.name}, as its model card asks",
        ]
    elif vectors:
        facts["vectors"] = vectors.name
        methods.append(f"It reads texts through the word vectors {vectors.name}.")
        if vectors.name.startswith("glove"):
            cite.append("Pennington, Socher and Manning (2014), GloVe, EMNLP: the word vectors")
        else:
            cite.append(f"The makers of the word vectors {vectors.name}")
    if isinstance(model, FrameModel):
        facts["weights"] = model.weights
        methods += _our_classifier(facts)
    else:
        facts["paper_model"] = facts["settings"]["model"]
        methods += _papers_model(facts | facts["settings"])
    codebook = facts.get("codebook") or {}
    if any(codebook.get(frame) == seeds for frame, seeds in read_codebook(SHIPPED).items()):
        cite.append(
            "Boydstun et al. (2014): the Policy Frames. Their seed words here are model-written"
        )
    for part in facts.get("weights") or [facts["paper_model"]]:
        cite += SOFTWARE.get(part.removeprefix("codebook_"), [])
    methods += run_sentences(model.training)
    return facts | {"methods": " ".join(methods), "cite": list(dict.fromkeys(cite))}


def _our_classifier(facts: Mapping[str, Any]) -> Iterator[str]:
    """Older files record fewer facts."""
    kinds = {"summary": "the mean word vector", "network": "max-pooled BiLSTM"}
    if facts["sentence_encoder"]:
        kinds = {"summary": "the encoder's vector", "network": "network with one hidden layer"}
    parts = (f"{MEMBER_NAMES[name]} (weight {x:.2g})" for name, x in facts["weights"].items())
    yield f"A frame's score is the sum of: {'; '.join(parts).format_map(kinds)}."
    if examples := facts.get("examples"):
        counts = "; ".join(f"{x} {n:,}" for x, n in facts.get("label_counts", {}).items())
        yield f"It learnt from {examples:,} labelled texts ({counts or 'counts not recorded'})."
    else:
        yield "It learnt from no text that a person had labelled."
    if facts.get("codebook"):
        yield "A codebook gave it seed words for the frames."
    if facts.get("on_top_of_codebook"):
        yield "The labels were fitted on top of the codebook's scores, to correct its mistakes."
    if count := facts.get("model_labelled"):
        yield f"The codebook itself labelled the {count:,} texts of which it was surest."
    if count := facts.get("unlabelled"):
        yield f"Training also read {count:,} unlabelled texts."
    members = facts["weights"].keys()  # A network that got no weight on dev is not among them.
    if members & {"network", "codebook_network"} and (sizes := facts.get("auxiliary")):
        yield f"The network also learnt {len(sizes)} auxiliary task(s) of {sum(sizes):,} texts."
    if "network" in members and examples and facts.get("unlabelled"):
        yield "The network was trained against a domain adversary."
    if dev := facts.get("dev"):
        metric = "the standard metric" if facts["multi_label"] else "Hartmann et al.'s metric"
        yield (
            "On {examples:,} development texts, micro-F was {micro_f:.3f} and macro-F "
            "{macro_f:.3f}, by {metric}."
        ).format(**dev, metric=metric)
        if examples and facts.get("chosen_on_dev", True):
            yield "Settings were chosen on those texts, so these scores are optimistic."
    yield f"The random seed was {facts.get('seed', 'not recorded')}."


def _papers_model(facts: Mapping[str, Any]) -> Iterator[str]:
    """`facts` holds the run's settings too."""
    kinds = {
        "majority": "majority baseline of Hartmann et al. (2019), which always predicts the most "
        "frequent label of the {majority_of} set",
        "forest": "random forest baseline of Hartmann et al. (2019), on tf-idf vectors",
        "lstm": "LSTM of Hartmann et al. (2019), with {layers} layer(s) of {hidden_size} units",
    }
    yield f"It is the {kinds[facts['model']].format_map(facts)}."
    yield f"It learnt from {facts['examples']:,} labelled texts."
    if facts["model"] != "lstm":
        return
    if sizes := facts["auxiliary"]:
        yield (
            f"In multi-task training it also learnt {len(sizes)} auxiliary task(s) of "
            f"{sum(sizes):,} texts, and a coin chose the main task with probability "
            f"{facts['main_probability']:g}."
        )
    if facts["adversarial_probability"]:
        yield (
            "With probability {adversarial_probability:g}, an adversarial update trained it "
            "against a domain classifier by gradient reversal (λ = {reversal_scale:g}), on "
            "{unlabelled:,} unlabelled texts of the target domain."
        ).format_map(facts)
    if facts["tune_vectors"]:
        yield "Training also tuned the word vectors."
    if facts.get("optimizer") == "adam":
        yield "It was trained with Adam, and not with the paper's SGD."
    if facts["max_epochs"] < facts["min_epochs"]:
        yield f"Training ended after epoch {facts['max_epochs']}, before early stopping began."
    else:
        yield (
            f"Its epoch was chosen by micro-F on {facts['dev_examples']:,} dev texts, so its dev "
            "scores are optimistic."
        )
