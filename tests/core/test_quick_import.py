import os
import subprocess
import sys

PROGRAM = """
from tenon.core.quick_import import import_quickly

import_quickly(["sample"])
from sample.inner import part

print(part.value(), part.value.__code__.co_filename == part.__file__, type(part.__loader__).__name__)
"""


def test_bytecode_is_used_only_while_it_matches_its_source(tmp_path):
    def run(folder):
        variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, cwd=folder, env=variables, text=True).split()

    def write(value, time):
        source.write_text(f"def value(): return {value}\n")
        os.utime(source, (time, time))

    first = tmp_path / "first"
    source = first / "sample/inner/part.py"
    source.parent.mkdir(parents=True)
    (first / "sample/__init__.py").touch()
    (first / "sample/inner/__init__.py").touch()
    write(1, time=1_000)
    assert run(first) == ["1", "True", "_BytecodeLoader"]
    write(2, time=1_000)  # as for Python itself, the same time and size mean the same source
    assert run(first)[0] == "1"
    write(2, time=2_000)
    assert run(first)[0] == "2"
    write(30, time=2_000)
    assert run(first)[0] == "30"
    assert run(first.rename(tmp_path / "moved"))[:2] == ["30", "True"]
