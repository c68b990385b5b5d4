import json

import pytest


@pytest.fixture
def settings(project):
    def write(folder=project, name="settings.json", **table):
        (folder / ".claude").mkdir(parents=True, exist_ok=True)
        (folder / ".claude" / name).write_text(json.dumps(table))

    return write


@pytest.fixture
def last_result(model):
    return lambda: model.requests[-1]["messages"][-1]["content"]
