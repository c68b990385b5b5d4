"""What the sandbox and undo add to a round, and to a command that opens many files.

Usage: python benchmarks/sandbox.py [ROUNDS]

A round is the time from one request's arrival at the scripted model to the next one's. The set-ups take turns
in batches, so a busy machine slows them alike.
"""

import os
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from tenon.testing import ScriptedModel, call

TENON = Path(sys.executable).with_name("tenon")
SETUPS = {"--yes": ["--yes"], "default": []}
BATCHES = 5


def make_project(folder: Path, files: int) -> Path:
    for number in range(files):
        path = folder / f"d{number // 100}" / f"f{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{number}\n")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


def rounds(project: Path, options: list[str], commands: list[str]) -> list[float]:
    """The milliseconds that each command's round takes."""
    arrivals = []

    def timed(reply):
        return lambda request: arrivals.append(time.perf_counter()) or reply

    with ScriptedModel(*map(timed, [*(call("bash", command=each) for each in commands), "Done."])) as model:
        endpoint = ["--model", "scripted", "--base-url", model.url, "--context-window", "200000"]
        command = [TENON, *endpoint, *options, "-p", "Go"]
        subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        results = [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]
    assert len(results) == len(commands) and not any("[" in each for each in results), results[:1]
    return [1000 * (later - earlier) for earlier, later in pairwise(arrivals)]


def main(count: int) -> None:
    with TemporaryDirectory() as folder:
        os.environ["TENON_HOME"] = f"{folder}/state"
        small = make_project(Path(folder, "small"), 200)
        large = make_project(Path(folder, "large"), 20_000)
        cats = [f"cat d0/f{number % 100}.txt" for number in range(count)]
        rows: dict[str, dict[str, list[float]]] = {}
        for _ in range(BATCHES):
            for name, options in SETUPS.items():
                first, *later = rounds(small, options, cats)
                _, *piped = rounds(small, options, [f"{each} | wc -l" for each in cats])
                first_large, search = rounds(large, options, [cats[0], "grep -rc x . | wc -l"])
                for row, times in {
                    "A round of `cat FILE`": later,
                    "A round of `cat FILE` piped to `wc`": piped,
                    "The first command, 200 files": [first],
                    "The first command, 20,000 files": [first_large],
                    "`grep -r` of 20,000 files": [search],
                }.items():
                    rows.setdefault(row, {}).setdefault(name, []).extend(times)
    print(f"| Median, ms | {' | '.join(SETUPS)} |")
    for row, times in rows.items():
        print(f"| {row} | {' | '.join(f'{statistics.median(each):.1f}' for each in times.values())} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
