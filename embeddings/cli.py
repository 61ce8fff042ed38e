"""The `embeddings` command."""

import json
from pathlib import Path
from typing import Any

import click

from embeddings.options import VectorChoice, vector_options
from embeddings.vectors.sources import ARCHIVES, GLOVE_840B
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, report_checks
from experiment_kit.cli.program import Program
from experiment_kit.engine import Engine
from experiment_kit.storage import downloads

version_option = click.option(
    "--infersent-version",
    type=click.IntRange(1, 2),
    help="Treat the encoder as this version of InferSent, which decides its start and end tokens. "
    "Default: the version that the file records or that its name gives.",
)


main = Program(
    """Look up word vectors, and turn sentences into vectors with the BiLSTM-max encoder of
    Conneau et al. (2017), also known as InferSent.

    You need none of these commands to reproduce the papers. See docs/encoder.md.
    """,
    {
        "Commands": [
            f"{__name__}:{x}" for x in ("lookup", "encode", "convert", "pretrain", "compare")
        ]
    },
)


@commands.command(short_help="Print the vectors of some words.")
@click.argument("words", nargs=-1, required=True)
@vector_options
@commands.json_option
def lookup(words: tuple[str, ...], choice: VectorChoice, as_json: bool) -> None:
    """Print the vector of each of the WORDS.

    A word is looked up as it is written, and then in lower case.
    """
    table = choice.load()
    found: dict[str, list[float] | None] = {}
    lines = []
    for word in dict.fromkeys(words):
        vector = table.lookup(word)
        # Going by way of text makes 0.1 print as 0.1, and not as the float32 nearest to it.
        found[word] = numbers = None if vector is None else [float(str(x)) for x in vector]
        lines.append(f"{word} {' '.join(map(str, numbers)) if numbers else '(no vector)'}")
    # Its keys are the words, so `emit` must not add one.
    click.echo(json.dumps(found) if as_json else "\n".join(lines))


@commands.command(short_help="Turn each line of a file into a sentence vector.")
@click.argument("sentences", type=PATH)
@click.option(
    "--encoder",
    "encoder_file",
    type=PATH,
    required=True,
    help="The encoder to use: a file from `pretrain` or `convert`, or a published one such as "
    "infersent1.pkl.",
)
@vector_options
@click.option(
    "--pretokenized",
    is_flag=True,
    help="Split each line at spaces. Default: split it by spaCy's rules for English.",
)
@version_option
@click.option(
    "--zero-padded",
    is_flag=True,
    help="Let a batch's padding enter the max pooling, as InferSent 1 does. "
    "Default: a sentence's vector does not depend on the other sentences.",
)
@click.option("--out", type=commands.OUTPUT, required=True, help="The NumPy file (.npy) to write.")
@commands.json_option
def encode(
    sentences: Path,
    encoder_file: Path,
    choice: VectorChoice,
    pretokenized: bool,
    infersent_version: int | None,
    zero_padded: bool,
    out: Path,
    as_json: bool,
) -> None:
    """Turn each line of the file SENTENCES into a vector, and write them as one matrix.

    Give - to read standard input. Use the word vectors that the encoder was trained with.
    """
    from embeddings.encoder.conneau import SentenceEncoder
    from embeddings.encoder.files import load_encoder
    from embeddings.vectors.table import load_vectors
    from experiment_kit.storage.tensor_files import save_blocks
    from experiment_kit.user_files import plain_lines

    loaded = load_encoder(encoder_file, infersent_version)
    trained_with = loaded.vectors_name if loaded.vectors_name in ARCHIVES else None
    source = choice.locate(trained_with or loaded.published_vectors or GLOVE_840B)
    encoder = SentenceEncoder(loaded, load_vectors(source), zero_padded)
    lines = (line.split() if pretokenized else line for line in plain_lines(sentences))
    rows = save_blocks(out, encoder.stream(lines), encoder.dimension)
    summary = {"out": str(out), "rows": rows, "dimension": encoder.dimension}
    emit(summary, as_json, f"Wrote {rows:,} × {encoder.dimension} to {out}")


@commands.command(short_help="Convert a published encoder to this package's format.")
@click.argument("file", type=PATH)
@click.option(
    "--vectors",
    metavar="SPEC",
    help="Record these as the encoder's word vectors, so that others are refused from now on. Give "
    "a file, a name such as glove.840B.300d, or spacy:<pipeline>. Default: record none.",
)
@version_option
@click.option("--out", type=commands.OUTPUT, required=True, help="The safetensors file to write.")
def convert(file: Path, vectors: str | None, infersent_version: int | None, out: Path) -> None:
    """Convert FILE, an encoder pickled by PyTorch or NumPy, to a safetensors file.

    The pickle is read as data, so no code in it is run.
    """
    from embeddings.encoder.files import load_encoder

    encoder = load_encoder(file, infersent_version)
    if vectors:
        table = VectorChoice(vectors).load()
        if not encoder.fingerprint:
            encoder = encoder.with_vectors(table)
        encoder.check_vectors(table)
    encoder.save(out)
    click.echo(f"Wrote an encoder of size {encoder.size} to {out}")


@commands.command(short_help="Train an encoder on natural language inference (NLI).")
@click.option(
    "--size",
    type=POSITIVE,
    required=True,
    help="Hidden size of the LSTM in each direction. A sentence vector has twice as many numbers.",
)
@click.option("--out", type=commands.OUTPUT, required=True, help="The encoder file to write.")
@vector_options
@click.option(
    "--train",
    type=PATH,
    multiple=True,
    help="A file of labelled sentence pairs to train on. May be given several times. "
    "Default: the training sets of SNLI and MultiNLI.",
)
@click.option(
    "--dev",
    type=PATH,
    help="A file of labelled pairs on which the best epoch is chosen. Default: SNLI's dev set.",
)
@click.option(
    "--optimizer",
    type=click.Choice(["sgd", "adam"]),
    help="The optimiser to train with. Default: sgd, as Conneau et al. did, for 200,000 pairs or "
    "more, and adam for fewer.",
)
@click.option(
    "--learning-rate",
    type=commands.Number(min=0, min_open=True),
    help="Learning rate of the first epoch. Default: 0.1 for sgd, and 0.001 for adam.",
)
@click.option(
    "--max-epochs",
    type=POSITIVE,
    help="Stop after this many epochs at the latest. Default: 20 for sgd, and 3 for adam.",
)
@click.option(
    "--max-pairs",
    type=POSITIVE,
    help="Train on a random sample of this many pairs. Default: all pairs.",
)
@click.option(
    "--tanh",
    is_flag=True,
    help="Put tanh between the layers of the NLI classifier. Default: no non-linearity, as in "
    "Conneau et al.'s code.",
)
@commands.seed_option
@commands.engine_options
@commands.json_option
def pretrain(
    out: Path,
    choice: VectorChoice,
    train: tuple[Path, ...],
    dev: Path | None,
    engine: Engine,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Train an encoder on natural language inference (NLI), by default on SNLI and MultiNLI.

    After an interruption, the same command continues from the last finished epoch.
    """
    from embeddings.nli.corpora import ARCHIVES as CORPORA
    from embeddings.nli.corpora import NliFiles, locate_nli
    from embeddings.nli.pretraining import Pretraining
    from embeddings.nli.recipe import PretrainingRecipe

    engine.check()
    data, source = choice.data, choice.locate()
    files = NliFiles(train or locate_nli(data).train, dev or locate_nli(data).dev)
    archives = [name for name in CORPORA if data / name in (*files.train, files.dev)]
    downloads.fetch(data.downloadable(archives) + source.downloads)
    job = Pretraining(PretrainingRecipe(**recipe), files, source, engine, data.is_sample)
    origin = job.run(out, progress=True).origin
    notes = "".join(f"\nStand-in: {note}" for note in origin["stand_ins"])
    emit(origin, as_json, f"Wrote {out}: best dev accuracy {origin['dev_accuracy']:.4f}{notes}")


@commands.command(short_help="Check our encoder against stored outputs of InferSent.")
@commands.reference_option
@commands.json_option
def compare(reference: Path, as_json: bool) -> None:
    """Check that our encoder gives the same vectors as InferSent's own code did.

    The package holds small encoders, sentences and the vectors to expect.
    """
    from embeddings.encoder.reference import compare as replay

    report_checks(list(replay(reference)), as_json)
