"""The forms in which people keep a codebook: lines, tables, YAML, JSON and LIWC's .dic."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from experiment_kit.errors import InputError
from experiment_kit.storage.files import check_depth, parse_json
from experiment_kit.user_files import Column, ReaderOptions, plain_lines
from experiment_kit.user_files.cells import as_text
from issue_framing.applied.labels import is_catch_all, label_key

Entry = tuple[str, str, str]  # the place, the frame, and its seeds or its description as written

FRAME_NAMES = (
    *("frame", "name", "label", "category", "code", "topic", "theme"),
    *("frame name", "code name", "code system"),
)
WORD_NAMES = (
    *("words", "seeds", "seed words", "keywords", "terms", "word", "seed", "seed word"),
    *("keyword", "term", "pattern", "description", "definition"),
    # MAXQDA, QualCoder and ATLAS.ti keep a code's description under these names.
    *("memo", "code memo", "comment"),
)
COLUMNS = (
    Column("frame", FRAME_NAMES, required=False),
    Column("words", WORD_NAMES, required=False),
)
# Further columns of seeds, such as `word1` and `Keyword 2`. A column without a name is `column 3`.
FURTHER_WORDS = re.compile(r"(?i)((key|seed)?[ _]?words?|seeds?|terms?|column)[ _.]?\d+")
COMMENT = re.compile(r"^\s*#.*|\s#\s.*")  # within a line of text, #metoo is a seed
# In YAML, a hashtag that follows something else on its line and is not in quotes.
HASHTAG = re.compile(r"""(?:[^#"']|"[^"]*"|'[^']*')+ (#\w+)""")
LIWC_CATEGORY, LIWC_NUMBERS = re.compile(r"0*(\d+)\s+(.*\S)"), re.compile(r"(\s+\d+)+$")


def read_entries(path: Path, reading: ReaderOptions) -> Iterable[Entry]:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".xlsx", ".jsonl"):
        return _table(path, reading)
    lines = list(plain_lines(path, reading.encoding))
    text = "\n".join(lines)
    if suffix in (".yml", ".yaml"):
        return tree_entries(str(path), _yaml(path, text))
    if suffix != ".json":
        return _liwc(path, text) if text.split()[:1] == ["%"] else _lines(path, lines)
    # As a number, the code 1.10 would become 1.1.
    tree = parse_json(path, text, parse_float=str, object_pairs_hook=partial(_mapping, path))
    return tree_entries(str(path), tree) if isinstance(tree, dict) else _table(path, reading)


def _lines(path: Path, lines: list[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        if line := COMMENT.sub("", line).strip():
            frame, *rest = map(str.strip, re.split("[:：\t]", line, maxsplit=1))
            if not rest and not is_catch_all(frame):
                raise InputError(
                    f"{path}, line {number}: expected `Frame name: seed words` "
                    "(YAML is read from a file whose name ends in .yml)"
                )
            if not (frame.lower() in FRAME_NAMES and "".join(rest).lower() in WORD_NAMES):
                yield f"{path}, line {number}", frame, "".join(rest)


def _merged(cells: Iterable[Entry]) -> list[Entry]:
    """One entry for each frame, however many rows or cells it has."""
    frames: dict[str, tuple[str, str, list[str]]] = {}
    for place, frame, text in cells:
        frames.setdefault(label_key(frame), (place, frame, []))[2].extend(filter(str.strip, [text]))
    return [(place, frame, ", ".join(texts)) for place, frame, texts in frames.values()]


def _table(path: Path, reading: ReaderOptions) -> list[Entry]:
    with ReaderOptions(reading.encoding).open(path, COLUMNS) as sheet:
        rows, header = list(sheet), sheet.header
    further = [at for at, name in enumerate(header) if FURTHER_WORDS.fullmatch(name)]
    if "frame" in sheet.found and ("words" in sheet.found or further):
        # Only beside the frame: on its left, a column without a name is a data frame's index.
        further = [at for at in further if at > header.index(sheet.found["frame"])]
        return _merged(
            (row.place, row.values["frame"], as_text(cell))
            for row in rows
            for cell in [row.values.get("words"), *(row.cells[at] for at in further)]
        )
    grid = [["" if FURTHER_WORDS.fullmatch(name) else name for name in header]]
    grid += [[as_text(cell).strip() for cell in row.cells] for row in rows]
    # Without headings, only their capitals tell whether the frames run across or down.
    across, down = grid[0], [row[0] for row in grid]
    if sheet.found or _are_names(across) == _are_names(down):
        raise InputError(f"{path}: expected the columns `frame` and `words`, not {header[:5]}")
    lists = zip(*grid, strict=True) if _are_names(across) else grid
    return _merged((str(path), frame, cell) for frame, *cells in lists for cell in cells)


def _are_names(cells: list[str]) -> bool:
    return all(cell[:1].isupper() for cell in cells)


def _mapping(path: Path, pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Left to themselves, JSON and YAML would silently keep the second of two equal keys."""
    mapping = {}
    for key, value in pairs:
        if (name := str(key)) in mapping:
            raise InputError(f"{path}: {name!r} comes twice")
        mapping[name] = value
    return mapping


def _yaml(path: Path, text: str) -> Any:
    import yaml

    class AsWritten(yaml.BaseLoader):
        """This loader reads every value as text, so that 1.10, 07 and No keep their spelling."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return _mapping(path, self.construct_pairs(node, deep))

    for number, line in enumerate(text.split("\n"), 1):
        if hashtag := HASHTAG.match(line.strip()):
            raise InputError(
                f"{path}, line {number}: YAML reads {hashtag[1]} as a comment; put it in quotes if "
                "it is a seed, or else put a space after the #"
            )
    try:
        depth = 0
        for event in yaml.parse(text):  # Deep nesting makes the parser slow, so it is stopped.
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            check_depth(path, depth)
            if isinstance(event, yaml.AliasEvent):
                raise InputError(f"{path}: YAML reads *{event.anchor} as an alias, so quote it")
        return yaml.load(text, AsWritten)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", error)
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: not YAML ({cause})"
        ) from error


def tree_entries(source: str, tree: Any) -> list[Entry]:
    """Read nested mappings. Each top-level key is a frame, with all the seeds under it."""
    if not isinstance(tree, Mapping):
        raise InputError(f"{source}: expected at least two frames, as `Frame name: [seeds]`")
    return [(source, str(frame), _leaves(seeds)) for frame, seeds in tree.items()]


def _leaves(tree: Any) -> str:
    """Each item of a list ends in a comma, so that a phrase stays one seed."""
    if isinstance(tree, Mapping):
        tree = tree.values()
    if isinstance(tree, Iterable) and not isinstance(tree, str):
        return "".join(f"{_leaves(each)}," for each in tree)
    return "" if tree in (None, "null") else " ".join(str(tree).split())


def _liwc(path: Path, text: str) -> list[Entry]:
    """Numbered categories between two lines of `%`, then each word with its categories' numbers."""
    categories, _, words = text.lstrip().removeprefix("%").partition("%")
    frames = dict(LIWC_CATEGORY.findall(categories))
    cells = [(str(path), frame, "") for frame in frames.values()]
    for line in filter(None, map(str.strip, words.splitlines())):
        word = LIWC_NUMBERS.sub("", line)
        codes = set(map(label_key, line.removeprefix(word).split()))
        if not codes or not codes <= frames.keys():
            raise InputError(f"{path}: {line!r} is not a word and the numbers of its categories")
        cells += [(str(path), frames[code], f"{word},") for code in codes]
    return _merged(cells)
