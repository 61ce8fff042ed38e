"""The inputs of a small framing run, which need no file and no tokeniser."""

import numpy as np

from embeddings.vectors.table import WordVectors
from issue_framing.data.corpora import Corpus, Example
from issue_framing.data.inputs import encode
from issue_framing.settings import Settings

CUES = {"1": ["tax", "money", "jobs"], "5": ["court", "law"], "7": ["police", "prison", "crime"]}
NEWS_WORDS = ["the", "minister", "said", "today", "."]
# spaCy would split "and/or" and "don't", and "zeppelin" has no vector.
FORUM_WORDS = ["I", "think", "and/or", "don't", "Tax", "zeppelin", "!"]
WORDS = [*(x for each in CUES.values() for x in each), *NEWS_WORDS, "i", "think", "and", "or"]
WORDS += ["do", "n't", "!", "budget", "judge"]  # the last two are in no sentence
VECTORS = WordVectors.from_words(
    "toy", WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
)
SETTINGS = Settings(hidden_size=5, batch_size=8, learning_rate=0.5, min_epochs=2, max_epochs=4)


def examples(count, fillers, seed):
    random, made = np.random.default_rng(seed), []
    for label in random.choice(list(CUES), count, p=[0.2, 0.3, 0.5]).tolist():
        words = [*random.choice(fillers, random.integers(1, 5)), random.choice(CUES[label])]
        made.append(Example(" ".join(random.permutation(words)), (label,)))
    return tuple(made)


NEWS = Corpus(tuple(CUES), train=examples(40, NEWS_WORDS, 1))
QUALITY = Corpus(
    ("bad", "good"),
    train=tuple(
        Example(x.text, ("good" if "think" in x.text else "bad",))
        for x in examples(20, FORUM_WORDS, 2)
    ),
)
FORUM = Corpus(
    tuple(CUES),
    dev=examples(24, FORUM_WORDS, 3),
    test=(*examples(20, FORUM_WORDS, 4), *[Example("zeppelin  !", ("1",))] * 12),
)


def toy_inputs(settings=SETTINGS, news=NEWS, forum=FORUM):
    tasks = {"news": news} | dict.fromkeys(settings.auxiliary_tasks, QUALITY)
    domains = news.train, examples(30, FORUM_WORDS, 5)
    return encode(tasks, forum, domains, VECTORS, settings.fold_case)
