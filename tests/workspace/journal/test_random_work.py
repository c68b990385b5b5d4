import subprocess
import sys
from pathlib import Path


def test_after_undo_the_tree_is_the_start_plus_the_users_saves(way):
    script = Path(__file__).with_name("random_work.py")
    done = subprocess.run([sys.executable, script, way, "1", "10"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "passed" in done.stdout and not done.stdout.endswith("user 0.\n")
