"""What startup.py, scale.py and jobs.py share: scratch projects, measured processes and tables (Linux)."""

import os
import re
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from tenon.testing.scripted_model import ScriptedModel

PYTHON = sys.executable
TENON = str(Path(PYTHON).with_name("tenon"))
WINDOW = 100_000_000  # so that no case ends in compaction
LIBRARY = f"""
import asyncio, sys, tenon

async def converse(url):
    async with tenon.Agent(model="scripted", base_url=url, context_window={WINDOW}) as agent:
        assert (await agent.prompt("Go")).text == "Finito"

async def main(url, count):
    await asyncio.gather(*(converse(url) for _ in range(int(count))))
    print("Finito")

asyncio.run(main(*sys.argv[1:]))
"""


@dataclass
class Run:
    """Times are in milliseconds."""

    began: float
    wall: float
    cpu: float  # with that of the commands it ran
    peak_mib: float
    output: str
    requests: list[float] = field(default_factory=list)  # when each reached the model, from the start


def run(
    argv: Sequence[str], project: Path, stdin: str = "", variables: Mapping[str, str] | None = None
) -> Run:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        began, peak = perf_counter(), 0
        process = subprocess.Popen(
            argv, cwd=project, env=variables, stdin=given, stdout=output, stderr=output
        )
        with open(os.pidfd_open(process.pid)) as exited:
            # Sampled, because a child's ru_maxrss is never below its parent's.
            while not select.select([exited], [], [], 0.005)[0]:
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    peak = int(found[1])
        wall = perf_counter() - began
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read().decode()
    assert process.returncode == 0, text[-1000:]
    return Run(began, wall * 1000, (usage.ru_utime + usage.ru_stime) * 1000, peak / 1024, text)


def command(url: str) -> list[str]:
    return [TENON, "--model", "scripted", "--base-url", url, "--context-window", str(WINDOW)]


def converse(
    project: Path,
    replies: Sequence[object] = (),
    *options: str,
    through: str = "-p",
    agents: int = 1,
    last: str = "",
    expect: str = "",
) -> Run:
    """One request, answered by `replies` and a last word, through -p, json, rpc or the library.

    The last message that the model gets, usually a tool's result, must hold `expect`.
    """
    arrivals: list[float] = []
    heard: list[str] = []
    script = [*replies, *[last + "Finito"] * agents]

    def answer(request: dict) -> object:
        arrivals.append(perf_counter())
        heard.append(request["messages"][-1]["content"])
        request.clear()  # or the model would keep every copy of a long history
        return script[len(arrivals) - 1]

    with ScriptedModel(*[answer] * len(script)) as model:
        tenon = [*command(model.url), *options]
        argv, stdin = {
            "-p": ([*tenon, "-p", "Go"], ""),
            "json": ([*tenon, "--mode", "json", "Go"], ""),
            "rpc": ([*tenon, "--mode", "rpc"], '{"type":"prompt","message":"Go"}\n'),
            "library": ([PYTHON, "-c", LIBRARY, model.url, str(agents)], ""),
        }[through]
        done = run(argv, project, stdin)
    assert len(arrivals) == len(script) and "Finito" in done.output, done.output[-1000:]
    assert expect in heard[-1], heard[-1][-1000:]
    done.requests = [(arrival - done.began) * 1000 for arrival in arrivals]
    return done


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for projects, with a home of its own for Tenon."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TENON_HOME"] = f"{folder}/home"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield Path(folder)


def make_project(folder: Path, files: Mapping[str, str]) -> Path:
    subprocess.run(["git", "init", "-q", folder], check=True)
    for name, text in {"note.txt": "some plain text\n", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def functions(count: int) -> str:
    return "".join(f"def function_{n}(value):\n    return value + {n}\n\n\n" for n in range(count))


def snippet(number: int) -> str:
    """An edit to one of `functions`."""
    marker = "# ... existing code ...\n"
    body = f"def function_{number}(value):\n    assert value\n    return value + {number}\n"
    return marker + body + marker


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return f"{value:,.0f}" if isinstance(value, float) else str(value)

    print("|", " | ".join(heads), "|\n| --- |" + " --: |" * (len(heads) - 1))
    for row in rows:
        print("|", " | ".join(map(cell, row)), "|", flush=True)
    print()
