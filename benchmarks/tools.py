"""Times the built-in tools on large inputs.

Run: python benchmarks/tools.py [FILES]   (the tree to search; 100,000 files by default)
"""

import asyncio
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tenon
from tenon.testing import Reply, ScriptedModel, call
from tenon.tools.builtin import builtin_tools
from tenon.tools.function import tool_from_function


def cpu_time():
    """Of this process and the programs that it ran. Unlike wall time, it holds on a busy machine."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def request(project, calls, clock=time.perf_counter, **options):
    """Returns each call's (start, end) and the longest that the event loop was held up."""
    spans, stalls = [], [0.0]

    async def watch():
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.005)
            stalls.append(time.perf_counter() - before - 0.005 if spans else 0)

    def ended(event):
        assert not event.result.is_error, event.result.content
        spans[-1].append(clock())

    with ScriptedModel(*calls, "Done.") as model:
        options |= {"model": "scripted", "base_url": model.url, "context_window": 10**6}
        async with tenon.Agent(project, **options) as agent:
            agent.events.on("tool_execution_start", lambda _: spans.append([clock()]))
            agent.events.on("tool_execution_end", ended)
            watcher = asyncio.create_task(watch())
            outcome = await agent.prompt("Go")
            watcher.cancel()
    assert outcome.exit_code == 0, outcome.error
    return spans, max(stalls)


async def time_call(label, project, made, **options):
    [_, (start, end)], stall = await request(
        project, [call("read", path="note.txt"), made], cpu_time, **options
    )
    peak = peak_megabytes()
    print(f"{label:46}{(end - start) * 1000:8.0f} ms CPU   stall {stall * 1000:4.0f} ms   peak {peak:.0f} MB")


async def time_first_edit(project, thinking):
    """Run it in a new process: the cost is mostly that of loading the mapper."""
    snippet = "# ... existing code ...\ndef two():\n    return 22\n"
    (project / "a.py").write_text("def one():\n    return 1\n\n\ndef two():\n    return 2\n")
    edit = Reply(call("edit", path="a.py", snippet=snippet), delay=thinking)
    marks = []
    with ScriptedModel(call("read", path="a.py"), edit, "Done.") as model:
        async with tenon.Agent(project, model="scripted", base_url=model.url, context_window=10**6) as agent:
            for name in ("tool_execution_start", "tool_execution_end"):
                agent.events.on(name, lambda _: marks.append((time.process_time(), peak_megabytes())))
            assert (await agent.prompt("Go")).edits
    _, (_, after_read), (start, _), (end, after_edit) = marks
    label = f"The first edit, with {thinking:g} s between chunks"
    print(f"{label:46}{(end - start) * 1000:8.0f} ms CPU   {after_edit - after_read:+.0f} MB")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def time_schemas():
    async def sample(path: str, depth: int = 1, tags: list[str] | None = None) -> str:
        """A typical extension's tool."""

    for label, build in [
        ("Build the built-in tools", builtin_tools),
        ("Build 50 extension tools", lambda: [tool_from_function(sample) for _ in range(50)]),
    ]:
        start = time.process_time()
        build()
        print(f"{label:46}{(time.process_time() - start) * 1000:8.1f} ms")


def make_project(folder, files=0):
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / "note.txt").write_text("some plain text " * 128)
    for number in range(files):
        path = folder / f"d{number // 100}" / f"f{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"def function_{number}(value):\n    return value + {number}\n" * 20)
    return folder


async def main(scratch, files):
    time_schemas()
    small = make_project(scratch / "small")
    for thinking in ("0", "0.3"):
        subprocess.run([sys.executable, __file__, "--first-edit", small, thinking], check=True)
    await time_call("bash: 1 GB of output", small, call("bash", command="yes | head -c 1000000000"), yes=True)
    with open(small / "big.log", "w") as log:
        log.writelines(f"2027-01-01 12:00:00 INFO request {n:016} done\n" for n in range(925_000))
    (small / "line.js").write_text("a=1;" * 1_250_000)
    await time_call("read: the end of a 50 MB log", small, call("read", path="big.log", offset=924_000))
    await time_call("read: a one-line 5 MB file", small, call("read", path="line.js"))
    await time_call("grep: a 50 MB log", small, call("grep", pattern=r"0+924999 \w+", path="big.log"))
    tree = make_project(scratch / "tree", files)
    await time_call(f"find: {files:,} files", tree, call("find", pattern="f99*.py"))
    await time_call(f"grep: {files:,} files, a common word", tree, call("grep", pattern="return"))
    await time_call(f"grep: {files:,} files, one match", tree, call("grep", pattern=r"function_99\b"))
    await time_call(f"read: a file among {files:,}", tree, call("read", path="d0/f1.py"))
    await time_call(
        f"edit: a file among {files:,}",
        tree,
        call("edit", path="d0/f1.py", old="value", new="item", replace_all=True),
    )
    os.environ["PATH"] = ""
    await time_call("The same without ripgrep", tree, call("grep", pattern=r"function_99\b"))


if sys.argv[1:2] == ["--first-edit"]:
    asyncio.run(time_first_edit(Path(sys.argv[2]), float(sys.argv[3])))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TENON_HOME"] = f"{scratch}/home"
        asyncio.run(main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000))
