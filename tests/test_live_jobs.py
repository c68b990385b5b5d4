"""The benchmark's jobs can be failed and can be passed, and it notices damage."""

import runpy
import shutil
from pathlib import Path

import pytest

JOBS = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/live.py"))["all_jobs"]()
PROGRAMS = {"py": "python3", "js": "node", "c": "cc", "sh": "sh"}


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_only_the_solution_passes(job, tmp_path):
    if not shutil.which(PROGRAMS[job.name.partition("-")[0]]):
        pytest.skip("its language is not installed")
    shutil.copytree(job.folder / "environment/app", tmp_path, dirs_exist_ok=True)
    assert not job.passes(tmp_path)
    shutil.copytree(job.folder / "solution/app", tmp_path, dirs_exist_ok=True)
    assert job.passes(tmp_path) and not job.is_damaged(tmp_path)
    (tmp_path / job.files[0]).write_text("")
    assert job.is_damaged(tmp_path)
