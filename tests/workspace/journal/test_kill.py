import subprocess
import sys
from pathlib import Path


def test_a_killed_run_loses_nothing():
    script = Path(__file__).parents[3] / "benchmarks/kill_test.py"
    result = subprocess.run([sys.executable, script, "--kills", "3"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
