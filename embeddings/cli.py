"""The `embeddings` command."""

from pathlib import Path
from typing import Any

import click

from embeddings.options import VectorChoice, vector_options
from embeddings.vectors.sources import GLOVE_840B
from experiment_kit.cli import commands
from experiment_kit.cli.commands import PATH, POSITIVE
from experiment_kit.cli.printing import emit, report_checks
from experiment_kit.cli.program import Program
from experiment_kit.engine import Engine
from experiment_kit.storage import downloads
from experiment_kit.storage.files import check_output

version_option = click.option(
    "--infersent-version",
    type=click.IntRange(1, 2),
    help="Use this InferSent's tokens. Default: what the file records or implies.",
)


@click.group(cls=Program)
def main() -> None:
    """Word vectors, and the BiLSTM-max sentence encoder of Conneau et al. (2017)."""


@main.command()
@click.argument("words", nargs=-1, required=True)
@vector_options
@commands.json_option
def lookup(words: tuple[str, ...], choice: VectorChoice, as_json: bool) -> None:
    """Print the vector of each word: as written, else lower-cased."""
    table = choice.load()
    rows = {word: table.lookup(word) for word in words}
    # By way of text, so that 0.1 prints as 0.1 and not as the float32 nearest to it.
    found = {word: x if x is None else list(map(float, map(str, x))) for word, x in rows.items()}
    lines = [f"{word} {' '.join(map(str, x)) if x else '(no vector)'}" for word, x in found.items()]
    emit(found, as_json, "\n".join(lines))


@main.command()
@click.argument("sentences", type=PATH)
@click.option(
    "--encoder", "encoder_file", type=PATH, required=True, help="Ours or a published one."
)
@vector_options
@click.option("--pretokenized", is_flag=True, help="Split at spaces instead of by spaCy's rules.")
@version_option
@click.option("--zero-padded", is_flag=True, help="Let padding enter the max, as InferSent 1 does.")
@click.option("--out", type=PATH, required=True, help="The .npy file to write.")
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
    """Encode each line of SENTENCES (- for standard input) with NumPy alone."""
    from embeddings.encoder.conneau import SentenceEncoder
    from embeddings.encoder.files import load_encoder
    from embeddings.vectors.sources import ARCHIVES
    from embeddings.vectors.table import load_vectors
    from experiment_kit.spreadsheets import plain_lines
    from experiment_kit.storage.tensor_files import save_blocks

    loaded = load_encoder(encoder_file, infersent_version)
    preferred = loaded.vectors_name if loaded.vectors_name in ARCHIVES else None
    source = choice.locate(preferred or GLOVE_840B)
    check_output(out, [sentences, encoder_file, source.path])
    encoder = SentenceEncoder(loaded, load_vectors(source), zero_padded)
    lines = (line.split() if pretokenized else line for line in plain_lines(sentences))
    rows = save_blocks(out, encoder.stream(lines), encoder.dimension)
    summary = {"out": str(out), "rows": rows, "dimension": encoder.dimension}
    emit(summary, as_json, f"Wrote {rows:,} × {encoder.dimension} to {out}")


@main.command()
@click.argument("file", type=PATH)
@click.option("--vectors", metavar="SPEC", help="Record these as the encoder's word vectors.")
@version_option
@click.option("--out", type=PATH, required=True, help="The safetensors file to write.")
def convert(file: Path, vectors: str | None, infersent_version: int | None, out: Path) -> None:
    """Turn a PyTorch or NumPy pickle of an encoder into our safetensors format."""
    from embeddings.encoder.files import load_encoder

    check_output(out, [file, vectors])
    encoder = load_encoder(file, infersent_version)
    if vectors:
        table = VectorChoice(vectors).load()
        encoder.check_vectors(table)
        encoder = encoder.with_vectors(table)
    encoder.save(out)
    click.echo(f"Wrote an encoder of size {encoder.size} to {out}")


@main.command()
@click.option("--size", type=POSITIVE, required=True, help="d, for each direction.")
@click.option("--out", type=PATH, required=True, help="The encoder file to write.")
@vector_options
@click.option("--train", type=PATH, multiple=True, help="NLI pairs. Default: the data folder's.")
@click.option("--dev", type=PATH, help="Pairs to select on. Default: SNLI dev.")
@click.option(
    "--optimizer",
    type=click.Choice(["sgd", "adam"]),
    help="Default: Conneau's SGD from 200,000 pairs on, else Adam.",
)
@click.option("--learning-rate", type=commands.Number(min=0, min_open=True))
@commands.max_epochs_option
@click.option("--max-pairs", type=POSITIVE, help="Train on a sample of this many pairs.")
@click.option("--tanh", is_flag=True, help="Put tanh between the classifier's layers.")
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
    """Train an encoder on SNLI and MultiNLI. Run it again to continue after an interruption."""
    from embeddings.nli.corpora import ARCHIVES, NliFiles, locate_nli
    from embeddings.nli.pretraining import Pretraining, PretrainingSettings

    engine.check()
    data, source = choice.data, choice.locate()
    archives = () if train and dev else ARCHIVES[:1] if train else ARCHIVES
    downloads.fetch(data.downloadable(archives) + source.downloads)
    files = NliFiles(train or locate_nli(data).train, dev or locate_nli(data).dev)
    check_output(out, [*files.train, files.dev, source.path])
    settings = PretrainingSettings(**recipe)
    job = Pretraining(settings, files, source, engine, tuple(data.stand_ins([])))
    origin = job.run(out, progress=True).origin
    notes = "".join(f"\nStand-in: {note}" for note in origin["stand_ins"])
    emit(origin, as_json, f"Wrote {out}: best dev accuracy {origin['dev_accuracy']:.4f}{notes}")


@main.command()
@commands.reference_option
@commands.json_option
def compare(reference: Path, as_json: bool) -> None:
    """Replay stored outputs of InferSent through the NumPy encoder."""
    from embeddings.encoder.reference import compare as replay

    report_checks(list(replay(reference)), as_json)
