"""Tables 1, 2, 3 and 6, and the overlap between data sets: all counted from the data."""

from collections.abc import Iterable
from typing import Any

from experiment_kit.report.builder import Builder
from experiment_kit.report.content import Cell, Table, TableRow
from experiment_kit.report.verdicts import exact, not_run
from issue_framing.data.corpora import FILES, FRAME_NAMES, FRAMES, Corpora, Examples, bare
from issue_framing.experiments.tables import published

NO_NEWS = (
    "The news corpus is licensed. With a licence, run: "
    "issue-framing prepare-mfc FILE… --out DATA/framing/news.jsonl"
)
FRAME_HEADER = [f"{name} ({code})" for code, name in FRAME_NAMES.items()]


class DatasetTables:
    def __init__(self, build: Builder, corpora: Corpora) -> None:
        self.build, self.corpora = build, corpora
        self.files = [*FILES.values(), *corpora.news_files]
        self.stand_ins = corpora.data.stand_ins(self.files)
        self.sets = {
            "news": corpora["news"].train if corpora.news_files else None,
            "tweets": corpora["tweets"].train,
            "all tweets": corpora.unfiltered("tweets").train,
            "quality": corpora["quality"].train,
            "unlabelled": corpora["unlabelled"].train,
            "forum dev": corpora["forum"].dev,
            "forum test": corpora["forum"].test,
        }

    def _table(
        self, name: str, title: str, header: list[str], rows: Iterable[Any], *notes: str
    ) -> Table:
        quotes_data = name == "framing-table-1"
        return self.build.table(name, title, header, rows, notes, self.files, quotes_data)

    def _count(
        self, name: str, paper: str | None, label: str | None = None, least: int = 0
    ) -> Cell:
        """Sentences of a set that carry `label` and at least `least` labels in all."""
        if (examples := self.sets[name]) is None:
            return not_run(NO_NEWS, paper)
        count = sum(len(labels) >= least and label in (None, *labels) for _, labels in examples)
        return exact(count, paper, self.stand_ins)

    def _frames(self, name: str) -> list[Cell]:
        paper = published.CLASS_COUNTS.get(name, {})
        return [self._count(name, paper.get(frame), frame) for frame in FRAMES]

    def table_1(self) -> Table:
        rows: list[TableRow] = []
        for platform, name in (("News", "news"), ("Twitter", "tweets"), ("Forum", "forum dev")):
            if (examples := self.sets[name]) is None:
                rows.append([platform, "all", not_run(NO_NEWS)])
            else:
                rows += [[platform, FRAME_NAMES[x], _example(examples, x)] for x in FRAMES]
        note = (
            "For each frame, the sentence with that frame alone whose length is nearest 15 words."
        )
        header = ["Platform", "Frame", "Sentence"]
        return self._table("framing-table-1", "Table 1: example sentences", header, rows, note)

    def table_2(self) -> Table:
        rows = zip(FRAME_HEADER, self._frames("forum test"), strict=True)
        title = "Table 2: frames in the forum test set"
        return self._table("framing-table-2", title, ["Frame", "Sentences"], rows)

    def table_3(self) -> Table:
        has_news = bool(self.corpora.news_files)
        tweets_role = "Auxiliary" if has_news else "Main, for want of news"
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
        note = "The paper counts tweets before they are filtered to the five frames; see Table 6."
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
        header = ["Data", "Sentences", "With several labels", *FRAME_HEADER]
        note = "The paper's news counts by frame add up to 6,884, not to its total of 10,480."
        return self._table("framing-table-6", "Table 6: every data set", header, rows, note)

    def overlap(self) -> Table:
        rows: list[TableRow] = []
        forum = self.corpora["forum"]
        for title, name in (("Unlabelled forum", "unlabelled"), ("Argument quality", "quality")):
            texts = {bare(example.text) for example in self.corpora[name].train}
            shared = [sum(bare(x.text) in texts for x in each) for each in (forum.dev, forum.test)]
            rows.append([title, *map(exact, shared)])
        header = ["Training data", f"Of {len(forum.dev)} dev", f"Of {len(forum.test)} test"]
        title = "Dev and test sentences that are also in the training data"
        note = "No frame label leaks, but the paper's setting is transductive."
        return self._table("framing-overlap", title, header, rows, note)


def _example(examples: Examples, frame: str) -> str:
    texts = [text for text, labels in examples if labels == (frame,)]
    return min(texts, key=lambda text: abs(len(text.split(" ")) - 15), default="")
