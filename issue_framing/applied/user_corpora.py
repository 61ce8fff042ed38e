"""A user's source and target texts, in the places of the paper's news and forum."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from experiment_kit.errors import InputError, log
from experiment_kit.storage.files import read_json
from experiment_kit.user_files.run_files import Files, kept_apart, reading_of
from issue_framing.applied.classifier.texts import tokens_of
from issue_framing.applied.reading import PostReader
from issue_framing.data.corpora import SOURCE, SPLITS, Corpus, Example, Examples, bare, read_corpus


def read_corpora(files: Files, tasks: Sequence[Path]) -> dict[str, Corpus]:
    """Read the files of `run`. An auxiliary task goes by its file's name."""
    columns = {key: files.get(key) for key in ("text_column", "label_column", "label_separator")}
    reader = PostReader.from_options(reading_of(files, tasks), **columns)
    others = reader.for_other_files()
    corpora = {path.name: _task(path, _labelled(path, "train", others)) for path in tasks}
    if len(corpora) < len(tasks):
        raise InputError("auxiliary tasks: two files have the same name")
    if not files:
        return corpora
    source = _task(files["train"], _labelled(files["train"], "train", reader))
    dev, test = (
        _labelled(files[split], split, others, source.labels) if split in files else ()
        for split in ("dev", "test")
    )
    train, chosen_on = kept_apart(
        files, source.train, dev, test, lambda x: bare(x.text), lambda x: (x.labels, bare(x.text))
    )
    unseen = {label for each in dev + test for label in each.labels} - set(source.labels)
    if absent := set(source.labels) - {label for each in test for label in each.labels}:
        log.warning(
            f"{files['test']}: no text has the label(s) {_listed(sorted(absent))}. As in the "
            "paper's code, each such label counts as 0 in the macro averages."
        )
    corpora[SOURCE] = Corpus(source.labels, tuple(train))
    corpora["forum"] = Corpus((*source.labels, *sorted(unseen)), (), tuple(chosen_on), test)
    if "unlabelled" in files:
        corpora["unlabelled"] = Corpus((), _unlabelled(files, others, source.train))
    return corpora


def _has_authors_layout(path: Path) -> bool:
    with suppress(InputError):  # The reader of tables may make sense of it, or will say why not.
        content = read_json(path) if path.suffix.lower() == ".json" else None
        return isinstance(content, dict) and any("seq" in content.get(x, ()) for x in SPLITS)
    return False


def _example(text: str, labels: Sequence[str] = ()) -> Example:
    return Example(" ".join(tokens_of(text)), tuple(labels))


def _listed(labels: Sequence[str]) -> str:
    return "; ".join(map(repr, labels[:10]))


def _task(path: Path, examples: Examples) -> Corpus:
    labels = sorted({label for example in examples for label in example.labels})
    if len(labels) < 2:
        raise InputError(f"{path}: every row has the label {labels[0]!r}; two are needed")
    return Corpus(tuple(labels), examples)


def _labelled(path: Path, split: str, reader: PostReader, known: Sequence[str] = ()) -> Examples:
    if _has_authors_layout(path):
        rows = getattr(read_corpus(path, [split]), split)
    else:
        rows = reader.labelled(path, known)
    kept = tuple(x for x in (_example(*row) for row in rows) if x.text and x.labels)
    if not kept:
        raise InputError(f"{path}: no {split} row has both a text and a label")
    if dropped := len(rows) - len(kept):
        log.warning(f"{path}: left out {dropped:,} {split} row(s) with no text or no label.")
    counts = Counter(label for example in kept for label in example.labels)
    if unseen := [label for label in counts if known and label not in known]:
        if len(unseen) == len(counts):
            raise InputError(
                f"{path}: none of its labels is in the training file. It has {_listed(unseen)}, "
                f"and the training file has {_listed(known)}"
            )
        log.warning(
            f"{path}: {sum(map(counts.__getitem__, unseen)):,} label(s) count as missed, as the "
            f"training file lacks {_listed(unseen)}."
        )
    return kept


def _unlabelled(files: Files, reader: PostReader, source: Examples) -> Examples:
    """The training file's own texts are left out, as they would belong to both domains."""
    path = files["unlabelled"]
    if _has_authors_layout(path):
        corpus = read_corpus(path, labelled=False)
        texts = [each.text for each in corpus.train + corpus.dev + corpus.test]
    else:
        texts = reader.texts(path)
    taken = {bare(example.text) for example in source}
    examples = tuple(x for x in map(_example, texts) if x.text and bare(x.text) not in taken)
    if not examples:
        raise InputError(f"{path}: no texts other than those of the training file")
    log.info(f"{path}: {len(examples):,} unlabelled texts that the training file does not have.")
    return examples
