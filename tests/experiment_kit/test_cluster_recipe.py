"""The Slurm recipe of the docs, with a worker on this machine in place of a batch job."""

import os
import re
import subprocess
import sys

# In place of `run_all.sh`: one sweep with the recipe's credentials, and one without.
SCRIPT = """#!/bin/bash
"$PYTHON" -m tests.toy_sweep ours --scheduler "$4"
for name in ${!DASK_DISTRIBUTED__COMM__TLS*}; do unset "$name"; done
"$PYTHON" -m tests.toy_sweep strangers --scheduler "$4" 2> refusal
echo "$4" > address
"""
ON_THIS_MACHINE = {
    "from dask_jobqueue import ": "from dask_jobqueue.local import LocalCluster as ",
    '"cores": 16': '"cores": 2',
    ', "walltime": "24:00:00"': "",
    "scheduler = {": 'scheduler = {"host": "127.0.0.1", ',
    "maximum_jobs=10": "maximum_jobs=1",
}


def test_the_recipe_serves_its_owner_and_nobody_else(tests_folder, tmp_path):
    page = (tests_folder.parent / "docs/experiments.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (recipe,) = (block for block in blocks if "SLURMCluster" in block)
    for written, local in ON_THIS_MACHINE.items():
        assert written in recipe
        recipe = recipe.replace(written, local)
    (tmp_path / "run_all.sh").write_text(SCRIPT)
    (tmp_path / "run_all.sh").chmod(0o700)
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(tests_folder.parent)}

    subprocess.run([sys.executable, "-c", recipe], cwd=tmp_path, env=environment, check=True)

    assert (tmp_path / "address").read_text().startswith("tls://127.0.0.1:")
    assert len(list(tmp_path.glob("ours/runs/*.json"))) == 4
    assert not list(tmp_path.glob("strangers/runs/*.json"))
    assert "TLS" in (tmp_path / "refusal").read_text()
