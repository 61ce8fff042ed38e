"""Every `sh` and `python` block of these pages, run as written, in order, on the sample."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGES = {
    "your-data": ["frames-by-month.png", "confusion.png", "chosen.csv", "python.model"],
    "shares": ["shares.png", "by-group.png", "by-group.shares.csv", "to-learn.csv"],
    "arguments": ["chosen.csv", "python.model"],
    "encoder": ["sentences.npy", "encoder.safetensors"],
    "experiments": ["results/answers/t100fwcomp/answer.txt", "results/experiments/*/grid.png"],
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tests_folder, sample, tmp_path):
    for name in ("experiment_kit", "tests"):
        (tmp_path / name).symlink_to(tests_folder.parent / name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "FRAMING_ARCT_DATA": str(sample)}
    text = (tests_folder.parent / f"docs/{page}.md").read_text("utf-8")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if "SLURMCluster" not in code:
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
    assert [name for name in PAGES[page] if not any(tmp_path.glob(name))] == []
