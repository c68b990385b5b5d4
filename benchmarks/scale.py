"""Large jobs with default settings, at two sizes: `python benchmarks/scale.py [WORD]` (Linux).

WORD picks the cases whose names hold it. Where ten times the size costs much more than ten times the CPU,
something is quadratic. tools.py times single tool calls, and terminal.py the terminal.
"""

import json
import subprocess
import sys
from functools import cache, partial
from statistics import median
from time import perf_counter, sleep

from harness import command, converse, functions, make_project, print_table, run, scratch, snippet
from peers import SharedModel

from tenon.testing.scripted_model import Reply, ScriptedModel, call


@cache
def tree(folder, size):
    files = {f"src/{n // 2000}/{n // 20}/{n}.py": f"x = {n}\n" * 20 for n in range(size)}
    return make_project(folder / f"tree-{size}", files)


def command_in_tree(folder, size):
    return converse(tree(folder, size), [call("bash", command="touch note.txt && echo ok")], expect="ok")


def read(folder, text, **arguments):
    project = make_project(folder / "read", {"big.txt": text})
    return converse(project, [call("read", path="big.txt", **arguments)], expect=text[:20])


def log(folder, megabytes):
    lines = megabytes * 20_000
    return read(folder, "2027-01-01 12:00:00 INFO a request has been done.\n" * lines, offset=lines - 100)


def one_line(folder, megabytes):
    return read(folder, "a=1;" * 250_000 * megabytes)


def output(folder, megabytes):
    return converse(
        tree(folder, 0), [call("bash", command=f"yes | head -c {megabytes}000000")], expect="y\ny\n"
    )


def argument(folder, kilobytes, through):
    project, content = make_project(folder / f"{through}-{kilobytes}", {}), "some text\n" * 100 * kilobytes
    reply = Reply(call("write", path="new.txt", content=content), delta_size=16)
    done = converse(project, [reply], through=through)
    assert (project / "new.txt").read_text() == content
    return done


def edit(folder, lines):
    project = make_project(folder / "edit", {"app.py": functions(lines // 4)})
    calls = [call("read", path="app.py"), call("edit", path="app.py", snippet=snippet(50))]
    done = converse(project, calls)
    assert "assert value" in (project / "app.py").read_text()
    return done


def rounds(folder, count, through="-p", options=()):
    calls = [call("bash", command=f"cat note.txt # {n}") for n in range(count)]
    project = make_project(folder / "rounds", {".tenon/settings.toml": f"max_rounds = {count + 1}\n"})
    return converse(project, calls, "--trust", *options, through=through, expect="plain text")


def agents(folder, count):
    return converse(tree(folder, 0), through="library", agents=count)


TREES = (9_500, 95_000)  # with its folders, the larger is just within the limit of a scan
CASES = [
    ("A command among {:,} files", TREES, command_in_tree),
    ("The same {:,} files, next time", TREES, command_in_tree),
    ("Reading the end of a {} MB log", (5, 50), log),
    ("Reading a one-line {} MB file", (5, 50), one_line),
    ("{:,} MB of command output", (100, 1000), output),
    ("A {:,} kB argument in 16-byte deltas", (100, 1000), partial(argument, through="-p")),
    ("A {:,} kB argument, through rpc", (100, 1000), partial(argument, through="rpc")),
    ("A snippet in a file of {:,} lines", (4_000, 40_000), edit),
    ("{:,} rounds, with --yes", (200, 2_000), partial(rounds, options=["--yes"])),
    ("{:,} sandboxed rounds", (200,), rounds),
    ("{:,} sandboxed rounds, through json", (200,), partial(rounds, through="json")),
    ("{:,} sandboxed rounds, through rpc", (200,), partial(rounds, through="rpc")),
    ("{:,} sandboxed rounds, through the library", (200,), partial(rounds, through="library")),
    ("{:,} Agents in one process", (10, 100), agents),
]


def interrupt_ms(project, replies, sign):
    """Through RPC: from sending `abort`, a moment after the event `sign`, to the answer to the prompt."""

    def exchange(message, awaited):
        print(json.dumps(message), file=process.stdin, flush=True)
        return next(line for line in map(json.loads, process.stdout) if awaited.items() <= line.items())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        ScriptedModel(*replies) as model,
        subprocess.Popen([*command(model.url), "--mode", "rpc"], cwd=project, **pipes) as process,
    ):
        exchange({"type": "prompt", "message": "Go"}, {"type": sign})
        sleep(0.2)
        began = perf_counter()
        answer = exchange({"type": "abort"}, {"command": "prompt"})
        took = perf_counter() - began
    assert answer["data"]["stop_reason"] == "interrupted", answer
    return took * 1000


def interrupts(folder):
    stalled = Reply("Thinking", stall=True)
    touch, create = (call("bash", command=f"touch {name}") for name in ("note.txt", "new.txt"))
    endless = call("bash", command="touch note.txt; echo started; sleep 60")
    for name, replies, sign in [
        ("a stream", [stalled], "message_update"),
        ("a command", [endless], "tool_execution_update"),
        ("a stream, after a command", [touch, stalled], "tool_execution_end"),
        ("a stream, after a command that made a file", [create, stalled], "tool_execution_end"),
    ]:
        yield f"Interrupting {name}", *(interrupt_ms(tree(folder, n), replies, sign) for n in (0, 10_000))


def long_session(folder, count=2_020):
    """From the model's reply to the next request's arrival, so that the model's own reading is left out."""
    project = make_project(folder / "long", {".tenon/settings.toml": f"max_rounds = {count + 1}\n"})
    for name, options in {"Default settings": [], "--yes": ["--yes"]}.items():
        with SharedModel(keeps_bodies=False) as model:
            model.script = [*(("bash", {"command": f"cat note.txt # {n}"}) for n in range(count)), "Finito"]
            run([*command(model.url), "--trust", *options, "-p", "Go"], project)
        assert not model.script and model.bodies[-1].count(b"plain text") == count
        waits = [
            (asked - answered) * 1000
            for answered, asked in zip(model.answered, model.asked[1:], strict=False)
        ]
        early, late = (median(waits[middle - 15 : middle + 15]) for middle in (20, 2_000))
        yield name, f"{early:.1f}", f"{late:.1f}", f"{late / early:.2f}"


def measurements(folder, cases):
    for name, sizes, case in cases:
        for size in sizes:
            done = case(folder, size)
            yield name.format(size), done.wall, done.cpu, done.peak_mib


if __name__ == "__main__":
    word = sys.argv[1].lower() if sys.argv[1:] else ""
    with scratch() as folder:
        if cases := [case for case in CASES if word in case[0].lower()]:
            print_table(["", "Exit, ms", "CPU, ms", "Peak, MiB"], measurements(folder, cases))
        if word in "interrupting":
            print_table(["", "Small project, ms", "10,000 files, ms"], interrupts(folder))
        if word in "long session":
            print_table(["", "Round 20, ms", "Round 2,000, ms", "Ratio"], long_session(folder))
