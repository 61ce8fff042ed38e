import csv
import shutil


def test_it_runs_without_word_vectors(cli, fake_transformers, data, tmp_path):
    shutil.rmtree(data / "vectors")
    command = ("issue-framing", "run", "codebook-encoder", "--data", data, "--out", tmp_path)
    (run,) = cli.json(*command, "--device", "cuda")["runs"]
    assert run["test"]["micro_f"] > 0.4  # of five frames, by the words that they share
    assert fake_transformers.devices == ["cuda"]
    assert "no use of --layers" in cli.error(*command, "--layers", 3)


def test_a_table_of_any_profile_shows_the_run(cli, fake_transformers, data, tmp_path):
    flags = ("--data", data, "--out", tmp_path)
    (run,) = cli.json("issue-framing", "run", "codebook-encoder", *flags)["runs"]
    cli("issue-framing", "tables", "--only", "framing-codebook", "--no-training", *flags)
    with (tmp_path / "tables/framing-codebook.csv").open(encoding="utf-8") as file:
        _, row, *_ = csv.DictReader(file)
    assert float(row["Test micro-F"]) == run["test"]["micro_f"]
