"""What the tables need to know about the data, and the tables that show no more than that."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.cells import NOT_RUN, Cell, Row, Table, not_run
from experiment_kit.report.making import Fact
from issue_framing.data.corpora import FRAME_NAMES, FRAMES, Corpora, bare
from issue_framing.experiments.tables import published

# Each set that is counted, with its corpus and its split.
SETS = {
    "news": ("news", "train"),
    "all tweets": ("tweets", "train"),
    "tweets": ("tweets", "train"),
    "forum dev": ("forum", "dev"),
    "forum test": ("forum", "test"),
    "unlabelled": ("unlabelled", "train"),
    "quality": ("quality", "train"),
}
PLATFORMS = {"News": "news", "Twitter": "tweets", "Forum": "forum dev"}
FORUM_TASKS = {"Unlabelled forum": "unlabelled", "Argument quality": "quality"}
ALL, SEVERAL = "all", "with several labels"
TYPICAL_WORDS = 15
NEWS = "The news corpus is licensed; if you hold it, “issue-framing prepare-mfc” adds it."


def facts(corpora: Corpora) -> dict[str, Fact]:
    """The names of those that hold sentences begin with "framing quotes"."""

    def fact(work_out: Callable[..., Any], reads: list[str], *arguments: str) -> Fact:
        return Fact(corpora.files(reads), partial(work_out, corpora, *arguments))

    found = {
        "framing overlap": fact(_overlap, ["forum", *FORUM_TASKS.values()]),
        "framing quotes table 4": fact(_quoted_by_the_paper, ["forum"]),
    }
    for name, (corpus, _) in SETS.items():
        if corpora.files([corpus]):
            found[f"framing counts {name}"] = fact(_counts, [corpus], name)
            found[f"framing quotes {name}"] = fact(_typical, [corpus], name)
    return found


def _examples(corpora: Corpora, name: str) -> Any:
    corpus, split = SETS[name]
    return getattr(corpora.unfiltered(corpus) if name == "all tweets" else corpora[corpus], split)


def _counts(corpora: Corpora, name: str) -> dict[str, int]:
    labels = [labels for _, labels in _examples(corpora, name)]
    totals = {ALL: len(labels), SEVERAL: sum(len(each) > 1 for each in labels)}
    return Counter(label for each in labels for label in set(each)) | Counter(totals)


def _typical(corpora: Corpora, name: str) -> dict[str, str]:
    by_length = sorted(
        _examples(corpora, name), key=lambda x: abs(len(x.text.split(" ")) - TYPICAL_WORDS)
    )
    return {labels[0]: text for text, labels in reversed(by_length) if len(labels) == 1}


def _quoted_by_the_paper(corpora: Corpora) -> list[Any]:
    """The number, text and labels of each sentence of Table 4, or of another in its place."""
    dev, quoted = corpora["forum"].dev, []
    for place, start in enumerate(published.EXAMPLES):
        numbers = (number for number, x in enumerate(dev) if x.text.startswith(start))
        number = next(numbers, place % len(dev))
        quoted.append([number, *dev[number]])
    return quoted


def _overlap(corpora: Corpora) -> dict[str, list[int]]:
    forum, counts = corpora["forum"], {}
    for name in FORUM_TASKS.values():
        texts = {bare(example.text) for example in corpora[name].train}
        counts[name] = [
            sum(bare(x.text) in texts for x in each) for each in (forum.dev, forum.test)
        ]
    return counts


def _count(build: TableBuilder, name: str, what: str = ALL) -> Cell:
    counts = build.fact(f"framing counts {name}")
    return build.exact(counts and counts.get(what, 0), published.COUNTS[name].get(what))


def table_1(build: TableBuilder) -> Table:
    rows: list[Row] = []
    for platform, name in PLATFORMS.items():
        if (texts := build.fact(f"framing quotes {name}")) is None:
            rows.append([platform, ALL, not_run()])
        else:
            rows += [[platform, FRAME_NAMES[frame], texts.get(frame, "")] for frame in FRAMES]
    note = (
        "Of the sentences that have only this frame, we show the one whose length is nearest to "
        f"{TYPICAL_WORDS} words. {NEWS}"
    )
    header = ["Platform", "Frame", "Sentence"]
    return Table("Table 1: example sentences", header, rows, note, quotes_data=True)


def table_2(build: TableBuilder) -> Table:
    rows: list[Row] = [[FRAME_NAMES[x], x, _count(build, "forum test", x)] for x in FRAMES]
    note = "The codes are the Policy Frames Codebook's. A sentence can have several frames."
    header = ["Frame", "Code", "Sentences"]
    return Table("Table 2: frames in the forum test set", header, rows, note)


def table_3(build: TableBuilder) -> Table:
    has_news = _count(build, "news").verdict != NOT_RUN
    tweets_role = "Auxiliary" if has_news else "Main, in place of the news"
    described = {
        "news": ("Main", "Frames", "News", "5"),
        "forum test": ("Target, test", "Frames", "Forum", "5"),
        "forum dev": ("Target, dev", "Frames", "Forum", "5"),
        "all tweets": (tweets_role, "Frames", "Twitter", "5"),
        "quality": ("Auxiliary", "Argument quality", "Forum", "2"),
        "unlabelled": ("Adversarial, with the main task", "Domain", "Forum", "2"),
    }
    rows: list[Row] = [[*words, _count(build, name)] for name, words in described.items()]
    header = ["Role", "Task", "Domain", "Classes", "Sentences"]
    note = "As in the paper, the count of tweets includes those with none of the five frames. "
    return Table("Table 3: tasks and their data", header, rows, note + NEWS)


def table_6(build: TableBuilder) -> Table:
    every = (ALL, SEVERAL, *FRAMES)
    shown = {
        "News": ("news", every),
        "Tweets, all": ("all tweets", every[:2]),
        "Tweets, five frames": ("tweets", every),
        "Forum dev": ("forum dev", every),
        "Forum test": ("forum test", every),
        "Unlabelled forum": ("unlabelled", [ALL]),
        "Argument quality": ("quality", [ALL]),
        "Argument quality, class 0": ("quality", ["0"]),
        "Argument quality, class 1": ("quality", ["1"]),
    }
    rows: list[Row] = [
        [title, *(_count(build, name, x) for x in counted), *[""] * (len(every) - len(counted))]
        for title, (name, counted) in shown.items()
    ]
    header = ["Data", "Sentences", "With several labels", *FRAME_NAMES.values()]
    note = "The paper's news counts by frame add up to 6,884, not to its total of 10,480."
    return Table("Table 6: sentences in each data set, in all and by frame", header, rows, note)


def overlap(build: TableBuilder) -> Table:
    counts = build.fact("framing overlap") or {}
    rows: list[Row] = [
        [title, *map(build.exact, counts.get(name, [None, None]))]
        for title, name in FORUM_TASKS.items()
    ]
    sizes = [f"Of {_count(build, f'forum {split}').text} {split}" for split in ("dev", "test")]
    note = (
        "No frame label leaks, but the multi-task and adversarial models see the text of these "
        "sentences in training, so the paper's setting is transductive."
    )
    title = "Dev and test sentences that are also in the training data"
    return Table(title, ["Training data", *sizes], rows, note)


def agreement(build: TableBuilder) -> Table:
    rows: list[Row] = [[name, not_run(paper)] for name, paper in published.AGREEMENT.items()]
    note = (
        "The second annotator's labels were not released. If you have both annotators' files, "
        "“issue-framing agreement FIRST SECOND” gives these figures."
    )
    return Table("Agreement between the paper's two annotators", ["Measure", "Value"], rows, note)
