"""Every `sh` and `python` block of these pages, run as written, in order, on the sample."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGES = {
    "your-data": ["framed.csv", "several.csv", "articles.csv", "python.model"],
    "shares": ["shares.png", "by-group.png", "by-group.shares.csv", "to-learn.csv"],
    "validation": ["confusion.png", "framed.csv"],
    "comparing": ["results/experiments/forest/items.csv"],
    "arguments": ["chosen.csv", "python.model"],
    "encoder": ["sentences.npy", "encoder.safetensors"],
    "experiments": ["results/answers/t100fwcomp/answer.txt", "results/experiments/*/grid.png"],
}


def run_examples(page, languages, tests_folder, sample, tmp_path):
    for name in ("experiment_kit", "tests"):
        (tmp_path / name).symlink_to(tests_folder.parent / name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "FRAMING_ARCT_DATA": str(sample)}
    text = (tests_folder.parent / f"docs/{page}.md").read_text("utf-8")
    for language, code in re.findall(rf"```({languages})\n(.*?)```", text, re.DOTALL):
        if "SLURMCluster" not in code:
            command = (
                [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
            )
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tests_folder, sample, tmp_path):
    run_examples(page, "sh|python", tests_folder, sample, tmp_path)
    assert [name for name in PAGES[page] if not any(tmp_path.glob(name))] == []


@pytest.mark.pretrained
def test_the_guide_runs_on_a_real_encoder(real_transformers, tests_folder, sample, tmp_path):
    """Its `bash` block is the one that needs the extra."""
    run_examples("your-data", "bash", tests_folder, sample, tmp_path)
    with (tmp_path / "framed.csv").open(encoding="utf-8-sig") as file:
        assert (
            sum(row["prediction"] in row["frame"].split("; ") for row in csv.DictReader(file)) > 50
        )


def test_every_link_in_the_docs_leads_somewhere(tests_folder):
    project = tests_folder.parent

    def anchors(page):
        titles = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [project / "README.md", *project.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
