"""Tables 1, 2, 3 and 6, and the overlap between data sets: all counted from the data."""

from collections.abc import Iterable, Sequence

from experiment_kit.report.builder import TableBuilder
from experiment_kit.report.content import REMARK, TO_RUN, Cell, Table, TableRow
from experiment_kit.report.verdicts import exact, not_run
from issue_framing.data.corpora import FRAME_NAMES, FRAMES, Corpora, Examples, bare
from issue_framing.experiments.tables import published

NO_NEWS = (
    "The news corpus is licensed, and was not in the data folder.\n"
    f"{TO_RUN}issue-framing prepare-mfc FILE… --out DATA/framing/news.jsonl{REMARK}if you have it"
)
EVERY_CORPUS = ("forum", "tweets", "quality", "unlabelled", "news")
TYPICAL_WORDS = 15


class DatasetTables:
    """Each table reads only the corpora that it shows."""

    def __init__(self, build: TableBuilder, corpora: Corpora) -> None:
        self.build, self.corpora = build, corpora

    def _examples(self, name: str) -> Examples | None:
        """Return a set's sentences, or None for the news corpus if the user lacks it."""
        if name == "news" and not self.corpora.news_files:
            return None
        if name == "all tweets":
            return self.corpora.unfiltered("tweets").train
        if name == "forum dev":
            return self.corpora["forum"].dev
        if name == "forum test":
            return self.corpora["forum"].test
        return self.corpora[name].train

    def _table(
        self,
        name: str,
        title: str,
        header: list[str],
        rows: Iterable[Sequence[Cell | str]],
        note: str,
        corpora: Sequence[str] = EVERY_CORPUS,
    ) -> Table:
        files, quotes_data = self.corpora.files(corpora), name == "framing-table-1"
        return self.build.table(name, title, header, rows, [note], files, quotes_data)

    def _count(
        self, name: str, paper: str | None, label: str | None = None, least: int = 0
    ) -> Cell:
        """Count the sentences of a set that carry `label`, and at least `least` labels in all."""
        if (examples := self._examples(name)) is None:
            return not_run(NO_NEWS, paper)
        count = sum(len(labels) >= least and label in (None, *labels) for _, labels in examples)
        corpus = name.removeprefix("all ").split()[0]
        return exact(count, paper, self.corpora.data.stand_ins(self.corpora.files([corpus])))

    def _frames(self, name: str) -> list[Cell]:
        paper = published.CLASS_COUNTS.get(name, {})
        return [self._count(name, paper.get(frame), frame) for frame in FRAMES]

    def table_1(self) -> Table:
        rows: list[TableRow] = []
        for platform, name in (("News", "news"), ("Twitter", "tweets"), ("Forum", "forum dev")):
            if (examples := self._examples(name)) is None:
                rows.append([platform, "all", not_run(NO_NEWS)])
            else:
                rows += [[platform, FRAME_NAMES[x], _example(examples, x)] for x in FRAMES]
        note = (
            "Of the sentences that have only this frame, we show the one whose length is nearest "
            f"to {TYPICAL_WORDS} words."
        )
        title, header = "Table 1: example sentences", ["Platform", "Frame", "Sentence"]
        corpora = ("forum", "tweets", "news")
        return self._table("framing-table-1", title, header, rows, note, corpora)

    def table_2(self) -> Table:
        rows = zip(FRAME_NAMES.values(), FRAMES, self._frames("forum test"), strict=True)
        title, header = "Table 2: frames in the forum test set", ["Frame", "Code", "Sentences"]
        note = "The codes are the Policy Frames Codebook's. A sentence can have several frames."
        return self._table("framing-table-2", title, header, rows, note, ["forum"])

    def table_3(self) -> Table:
        has_news = bool(self.corpora.news_files)
        tweets_role = "Auxiliary" if has_news else "Main, in place of the news"
        described = {
            "news": ("Main", "Frames", "News", "5"),
            "forum test": ("Target, test", "Frames", "Forum", "5"),
            "forum dev": ("Target, dev", "Frames", "Forum", "5"),
            "all tweets": (tweets_role, "Frames", "Twitter", "5"),
            "quality": ("Auxiliary", "Argument quality", "Forum", "2"),
            "unlabelled": ("Adversarial, with the main task", "Domain", "Forum", "2"),
        }
        rows: list[TableRow] = [
            [*words, self._count(name, published.SIZES[name.removeprefix("all ")])]
            for name, words in described.items()
        ]
        header = ["Role", "Task", "Domain", "Classes", "Sentences"]
        note = "As in the paper, the count of tweets includes those with none of the five frames."
        return self._table("framing-table-3", "Table 3: tasks and their data", header, rows, note)

    def table_6(self) -> Table:
        def totals(name: str, paper: str) -> list[Cell]:
            multiple = self._count(name, published.MULTI_LABEL.get(paper), least=2)
            return [self._count(name, published.SIZES.get(paper)), multiple]

        blank = [""] * len(FRAMES)
        rows: list[TableRow] = [
            ["News", *totals("news", "news"), *self._frames("news")],
            ["Tweets, all", *totals("all tweets", "tweets"), *blank],
            ["Tweets, five frames", *totals("tweets", ""), *self._frames("tweets")],
            ["Forum dev", *totals("forum dev", "forum dev"), *self._frames("forum dev")],
            ["Forum test", *totals("forum test", "forum test"), *self._frames("forum test")],
        ]
        for title, name in (("Unlabelled forum", "unlabelled"), ("Argument quality", "quality")):
            rows.append([title, self._count(name, published.SIZES[name]), "", *blank])
        for label, paper in published.CLASS_COUNTS["quality"].items():
            count = self._count("quality", paper, label)
            rows.append([f"Argument quality, class {label}", count, "", *blank])
        header = ["Data", "Sentences", "With several labels", *FRAME_NAMES.values()]
        note = "The paper's news counts by frame add up to 6,884, not to its total of 10,480."
        return self._table(
            "framing-table-6",
            "Table 6: sentences in each data set, in all and by frame",
            header,
            rows,
            note,
        )

    def overlap(self) -> Table:
        rows: list[TableRow] = []
        forum = self.corpora["forum"]
        for title, name in (("Unlabelled forum", "unlabelled"), ("Argument quality", "quality")):
            texts = {bare(example.text) for example in self.corpora[name].train}
            shared = [sum(bare(x.text) in texts for x in each) for each in (forum.dev, forum.test)]
            rows.append([title, *map(exact, shared)])
        header = ["Training data", f"Of {len(forum.dev)} dev", f"Of {len(forum.test)} test"]
        title = "Dev and test sentences that are also in the training data"
        note = (
            "No frame label leaks, but the multi-task and adversarial models see the text of these "
            "sentences in training, so the paper's setting is transductive."
        )
        corpora = ("forum", "unlabelled", "quality")
        return self._table("framing-overlap", title, header, rows, note, corpora)


def _example(examples: Examples, frame: str) -> str:
    texts = [text for text, labels in examples if labels == (frame,)]
    return min(texts, key=lambda text: abs(len(text.split(" ")) - TYPICAL_WORDS), default="")
