"""A domain-adversarial network from the package's pieces. Run it in the project's folder."""

import csv
import re
from pathlib import Path

import dynet as dy
import numpy as np

from embeddings import word_vectors
from issue_framing import LstmEncoder, WeightedCoinSampler, gradient_reversal

words, labels = {}, {}


def read(path):
    """Return each row's token ids, and the number of its first label."""
    examples = []
    with Path(path).open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            tokens = re.findall(r"\w+", row["text"])
            sentence = [words.setdefault(token, len(words)) for token in tokens]
            examples.append((sentence, labels.setdefault(row["label"].split(";")[0], len(labels))))
    return examples


source, target = (read(f"experiment_kit/sample/domains/{x}.csv") for x in ("source", "target"))
source_sentences, _ = zip(*source, strict=True)
target_sentences, target_labels = zip(*target, strict=True)
vectors = word_vectors("experiment_kit/sample/vectors/sample.16d.txt")
unknown = np.zeros_like(vectors.lookup("the"))
matrix = np.array([unknown if x is None else x for x in map(vectors.lookup, words)])

collection = dy.ParameterCollection()
encoder = LstmEncoder(collection, matrix, hidden_size=32, layers=1)


def layer(outputs):
    return [collection.add_parameters(shape, init=0) for shape in ((outputs, 32), outputs)]


(weight, bias), domain_layer = layer(len(labels)), layer(2)
trainer = dy.AdamTrainer(collection, 0.01)
sampler = WeightedCoinSampler(
    {"frames": source},
    domains=(source_sentences, target_sentences),
    adversarial_probability=0.5,
    batch_size=16,
)

for _ in range(30):
    for task, examples in sampler.epoch():
        sentences, gold = zip(*examples, strict=True)
        dy.renew_cg()
        features = encoder(sentences)
        if task == "domain":
            loss = gradient_reversal(features, gold, domain_layer, scale=1.0).objective()
        else:
            scores = dy.affine_transform([bias, weight, features])
            loss = dy.mean_batches(dy.pickneglogsoftmax_batch(scores, list(gold)))
        loss.backward()
        trainer.update()

dy.renew_cg()
scores = dy.affine_transform([bias, weight, encoder(target_sentences)]).npvalue()
print(f"Accuracy on the target domain: {np.mean(scores.argmax(axis=0) == target_labels):.3f}")
