"""The `tenon` lines of the recipes for many repositories and for CI do what their pages say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tenon.testing import call

DOCS = Path(__file__).parents[1] / "docs"
PAGE = "".join((DOCS / name).read_text("utf-8") for name in ("scale.md", "unattended.md"))


@pytest.fixture
def shell(project, home, model):
    settings = f'model = "box/m"\n[providers.box]\nbase_url = "{model.url}"\n[providers.box.models.m]\n'
    (home / "settings.toml").write_text(settings + "price = { input = 1, output = 1 }\n")

    def run(script, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {**os.environ, "PATH": path, **variables}
        subprocess.run(["sh", "-ec", script], cwd=project, env=environment, input=b"", check=True)

    return run


def test_the_script_for_multi_gitter(shell, model, project):
    model.add(call("write", path="a.py", content="now(UTC)\n"), "Done.", "Checked.")
    shell(re.search(r"(?m)^exec tenon .*", PAGE)[0])
    assert sorted(os.listdir(project)) == [".git", "a.py"]


def test_the_review_step(shell, model, tmp_path):
    shell(
        "git init -q; git config user.name A; git config user.email a@example.invalid;"
        "git commit -qm Start --allow-empty; git update-ref refs/remotes/origin/main HEAD;"
        "echo fault > a.py; git add a.py; git commit -qm Change"
    )
    model.add("One fault.")
    steps = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", PAGE)[1])["jobs"]["review"]["steps"]
    shell(steps[2]["run"], GITHUB_BASE_REF="main", RUNNER_TEMP=str(tmp_path))
    assert (tmp_path / "review.md").read_text() == "One fault.\n"
    [request] = model.requests
    assert "+fault" in request["messages"][-1]["content"] and len(request["tools"]) == 4
