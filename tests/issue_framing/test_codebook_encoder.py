import shutil

from embeddings.pretrained import backend
from experiment_kit.report.builder import Builder
from experiment_kit.runs.options import Options
from experiment_kit.runs.plans import Study
from issue_framing.experiments import codebook_encoder
from issue_framing.experiments.tables import systems


def test_it_runs_without_word_vectors(cli, fake_transformers, data, tmp_path):
    shutil.rmtree(data / "vectors")
    command = ("issue-framing", "run", "codebook-encoder", "--data", data, "--out", tmp_path)
    (run,) = cli.json(*command, "--device", "cuda")["runs"]
    assert run["test"]["micro_f"] > 0.4  # of five frames, by the words that they share
    assert fake_transformers.devices == ["cuda"]
    assert "no use of the setting layers" in cli.error(*command, "--layers", 3)


def test_the_table_has_the_run_or_says_why_not(fake_transformers, monkeypatch, data, tmp_path):
    def cell(profile):
        study = Study(options := Options(data, out=tmp_path, chosen_profile=profile))
        reason = codebook_encoder.add_to_report(study)
        table = systems.codebook(Builder(study.results, study.data, "", str), reason)
        scores = study.results.values("codebook-encoder", "test", "micro_f")
        assert len(scores) == len(codebook_encoder.plan(options))
        return table.rows[1][-1], scores

    assert "Not in this profile" in cell("quick")[0].reason
    with monkeypatch.context() as patch:
        patch.setattr(backend, "is_installed", lambda: False)
        assert "needs the extra `pretrained`" in cell("standard")[0].reason
    found, scores = cell("standard")
    assert [found.value] == scores
