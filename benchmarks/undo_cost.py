"""What it costs to make commands undoable, through the installed command (Linux).

python benchmarks/undo_cost.py [first] [rounds] [installs] [undo]

Each figure is a median of runs that take turns, so that a busy machine slows all the cases alike.
CPU time is that of Tenon and its commands together, less that of a request that runs only `true`.
`installs` fetches two real sets of packages once, and then installs them from the warm caches.
"""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median

from harness import TENON, Run, converse, make_project, print_table, run, scratch

from tenon.testing.scripted_model import call

WAYS = {
    "default": ("auto", []),
    "--yes": ("listen", ["--yes"]),
    "default, scan": ("scan", []),
    "--yes, scan": ("scan", ["--yes"]),
}
NODE_PACKAGES = {
    "eslint": "9",
    "react": "18",
    "react-dom": "18",
    "typescript": "5",
    "vite": "6",
    "vitest": "3",
}
PYTHON_PACKAGES = ["fastapi", "httpx", "mypy", "pandas", "pytest", "sqlalchemy"]


def in_turns(cases: Mapping[str, Callable[[], float]], times: int) -> dict[str, float]:
    results = defaultdict(list)
    for _ in range(times):
        for name, case in cases.items():
            results[name].append(case())
    return {name: median(values) for name, values in results.items()}


def session(project: Path, way: str, *commands: str, expect: str = "") -> Run:
    """A request that runs the commands, with a journal that starts out empty."""
    recording, options = WAYS[way]
    home = Path(os.environ["TENON_HOME"])
    for journal in home.glob("projects/*/undo"):
        shutil.rmtree(journal)
    home.mkdir(exist_ok=True)
    (home / "settings.toml").write_text(
        f'undo_recording = "{recording}"\nextensions.verify.recheck = false\n'
    )
    replies = [call("bash", command=command, timeout=600) for command in commands]
    return converse(project, replies, *options, "--allow", "network", expect=expect)


def added_cpu(project: Path, way: str, *commands: str, expect: str = "") -> float:
    return session(project, way, "true", *commands, expect=expect).cpu - session(project, way, "true").cpu


def tree(folder: Path, count: int) -> Path:
    return make_project(folder, {f"src/{n // 100}/{n}.py": f"x = {n}\n" * 200 for n in range(count)})


def first(folder: Path) -> None:
    def first_command(project: Path, way: str) -> float:
        times = session(project, way, "echo more >> note.txt && echo ran", expect="ran").requests
        return times[1] - times[0]

    small = tree(folder / "small", 200)
    large = tree(folder / "large", 100_000)
    rows = []
    for way in WAYS:
        cases = {"small": partial(first_command, small, way), "large": partial(first_command, large, way)}
        took = in_turns(cases, 1 if "scan" in way else 7)
        rows.append([way, took["small"], took["large"], f"{took['large'] / took['small']:.2f}"])
    print_table(["First command, ms", "200 files", "100,000 files", "Ratio"], rows)


def rounds(folder: Path) -> None:
    def one_round(way: str, command: str) -> float:
        return added_cpu(project, way, *(command.format(number) for number in range(60))) / 60

    project = tree(folder / "rounds", 200)
    rows = []
    for command in ("echo {}", "echo {} >> note.txt"):
        took = in_turns({way: partial(one_round, way, command) for way in WAYS}, 5)
        ratio = took["default"] / took["--yes"]
        rows.append([f"`{command.format('N')}`", *(f"{each:.1f}" for each in took.values()), f"{ratio:.2f}"])
    print_table(["A round, ms of CPU", *WAYS, "Default / --yes"], rows)


def installs(folder: Path) -> None:
    def outside(project: Path, command: str, made: str) -> float:
        shutil.rmtree(project / made, ignore_errors=True)
        return run(["sh", "-c", command], project).cpu

    def inside(project: Path, command: str, made: str, way: str) -> float:
        shutil.rmtree(project / made)
        return added_cpu(project, way, f"{command} && echo installed", expect="installed")

    manifest = {"name": "app", "private": True, "dependencies": NODE_PACKAGES}
    node = make_project(folder / "node", {"package.json": json.dumps(manifest)})
    table = f'[project]\nname = "app"\nversion = "1"\ndependencies = {json.dumps(PYTHON_PACKAGES)}\n'
    python = make_project(folder / "python", {"pyproject.toml": table + 'requires-python = ">=3.11"\n'})
    rows = []
    for project, command, made in (
        (node, "npm install --prefer-offline --no-audit --no-fund", "node_modules"),
        (python, "uv sync", ".venv"),
    ):
        outside(project, command, made)
        files = sum(len(names) for _, _, names in os.walk(project / made))
        cases = {"outside": partial(outside, project, command, made)}
        cases |= {way: partial(inside, project, command, made, way) for way in ("default", "--yes")}
        took = in_turns(cases, 3)
        cells = [f"{took[way]:,.0f} ({took[way] / took['outside']:.2f})" for way in ("default", "--yes")]
        rows.append([f"`{' '.join(command.split()[:2])}`, {files:,} files", took["outside"], *cells])
    print_table(["Install, ms of CPU (ratio)", "Outside Tenon", "default", "--yes"], rows)


def undo(folder: Path) -> None:
    rows = []
    for count in (200, 10_000):
        project = tree(folder / f"undo-{count}", count)
        removal = session(project, "default", "true", "rm -r src").cpu
        restoring = run([TENON, "undo"], project).cpu
        rows.append([f"{count:,}", removal, restoring])
    print_table(["Files", "`tenon -p` with `rm -r`, ms of CPU", "`tenon undo`, ms of CPU"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (first, rounds, installs, undo)}
    with scratch() as place:
        for name in sys.argv[1:] or parts:
            parts[name](place)
