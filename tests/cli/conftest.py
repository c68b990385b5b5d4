import io
import sys

import pytest

from tenon.cli import main


@pytest.fixture
def apply(project, monkeypatch, capfd):
    """`apply(stdin, *arguments)`: the exit code, stdout and stderr."""
    monkeypatch.chdir(project)

    def run(stdin, *arguments):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        monkeypatch.setattr(sys, "argv", ["tenon", "apply", *arguments])
        return main(), *capfd.readouterr()

    return run
