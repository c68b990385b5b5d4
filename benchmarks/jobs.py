"""Whole jobs beside other agents: `python benchmarks/jobs.py PEERS TREE [RUNS]` (Linux).

PEERS is the folder that peers.py describes. TREE is a scratch copy of a large git project, to which two small
files are added for a while. Tenon has its default sandbox and undo, and the others have neither. Every run
has a new home folder, so each is the agent's first in that project. The agents take turns.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from harness import functions, make_project, print_table, run, scratch
from peers import CONTENDERS, SharedModel

FAULTY = "    return price + rate"
MENDED = "    return price * (1 + rate)"
SOURCE = f"{functions(40)}def price_with_levy(price, rate):\n{FAULTY}\n"
TEST = "from levy import price_with_levy\n\nassert price_with_levy(10, 1) == 20\nprint('ALL', 'PASSED')\n"
THINKING = 0.5  # seconds; far less than a real model takes


@contextmanager
def contender(peers, name, thinking=0):
    """The agent, the model and a way to run one turn."""
    cache = Path.home() / ".cache"  # Codex wants a home outside /tmp
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as home, SharedModel(thinking) as model:
        agent = CONTENDERS[name](peers, Path(home), model.url)
        path = f"{peers}/node/bin:/usr/local/bin:/usr/bin:/bin"
        variables = {"HOME": home, "PATH": path, "LANG": "C.UTF-8", "SHELL": "/bin/bash", **agent.variables}

        def turn(project, calls):
            model.script = [*calls, "Finito"]
            done = run([*(agent.resume if model.bodies else agent.start), "Go"], project, variables=variables)
            assert "Finito" in done.output and not model.script, done.output[-1000:]
            return done

        yield agent, model, turn


def mend(peers, name, tree, thinking):
    """Search, read, edit, test and answer."""
    folder = tree / "levy_job"
    folder.mkdir()
    try:
        (folder / "levy.py").write_text(SOURCE)
        (folder / "check.py").write_text(TEST)
        with contender(peers, name, thinking) as (agent, model, turn):
            file = "levy_job/levy.py"
            steps = [agent.search("price_with_levy"), agent.read(file), agent.edit(file, FAULTY, MENDED)]
            done = turn(tree, [*steps, agent.shell("python3 levy_job/check.py")])
    finally:
        shutil.rmtree(folder)
    assert b"check.py" in model.bodies[1] and b"function_39" in model.bodies[2], name
    assert b"ALL PASSED" in model.bodies[-1], model.bodies[-1][-1000:]
    return done.wall - (sum(model.answered) - sum(model.asked)) * 1000, done.cpu, done.peak_mib


def whole_jobs(peers, tree, runs):
    for thinking, label in ((0, "answers at once"), (THINKING, f"takes {THINKING} s")):
        turns = [[mend(peers, name, tree, thinking) for name in CONTENDERS] for _ in range(runs)]
        for index, figure in enumerate(("Own time, ms", "CPU with commands, ms", "Peak memory, MiB")):
            medians = (median(done[index] for done in each) for each in zip(*turns, strict=True))
            yield f"{figure}, if the model {label}", *medians


def traffic(peers, name, folder):
    """Three turns of ten rounds. Each turn is a new process that continues the session."""
    project = make_project(folder / name, {f"part{n}.py": functions(40) for n in range(9)})
    with contender(peers, name) as (agent, model, turn):
        for first in (0, 3, 6):
            calls = []
            for n in range(first, first + 3):
                file = f"part{n}.py"
                edit = agent.edit(file, "    return value + 39", "    return value - 39")
                calls += [agent.read(file), edit, agent.shell(f"python3 {file} && grep -c return {file}")]
            turn(project, calls)
    assert all("value - 39" in (project / f"part{n}.py").read_text() for n in range(9)), name
    sizes = [len(body) for body in model.bodies]
    extending = sum(extends(*pair) for pair in pairwise(model.bodies))
    return (
        float(sizes[0]),
        float(sum(sizes[1:])),
        float(sizes[-1] - sizes[0]),
        f"{extending} of {len(sizes) - 1}",
    )


def extends(earlier, later):
    """Whether the messages begin with the very bytes of the earlier ones, and the tools are the same."""
    key = "messages" if b'"messages":' in earlier else "input"
    old, new = (body.decode().partition(f'"{key}":')[2].lstrip() for body in (earlier, later))
    _, end = json.JSONDecoder().raw_decode(old)
    return new.startswith(old[: end - 1]) and json.loads(earlier)["tools"] == json.loads(later)["tools"]


if __name__ == "__main__":
    peers, tree = (Path(each).absolute() for each in sys.argv[1:3])
    files = sum(len(names) for folder, _, names in os.walk(tree) if "/.git" not in folder)
    with scratch() as folder:
        heads = ["First request", "All later requests", "Growth of a request", "Begin with the last one"]
        print_table(
            ["30 rounds, bytes", *heads], ((name, *traffic(peers, name, folder)) for name in CONTENDERS)
        )
    runs = int(sys.argv[3]) if sys.argv[3:] else 5
    print_table([f"A job among {files:,} files", *CONTENDERS], whole_jobs(peers, tree, runs))
