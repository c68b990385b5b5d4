"""What undo costs: a commit, and a request's checkpoint in projects of several sizes.

python benchmarks/checkpoint.py [FILES...]
"""

import asyncio
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace


async def cpu_ms(work):
    start = time.process_time()
    await work
    return (time.process_time() - start) * 1000


async def request(journal, change=lambda: None):
    journal.begin(None, None, "")
    taken = await cpu_ms(journal.checkpoint())
    change()
    return taken, await cpu_ms(journal.end())


async def edit(workspace, number):
    transaction = workspace.transaction()
    await transaction.write("edited.py", f"x = {number}\n" + "y = 0\n" * 300)
    await transaction.commit()


async def measure(root, count):
    for number in range(count):
        folder = root / f"src/{number // 2000}/{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.py").write_text(f"x = {number}\n" * 200)
    await asyncio.sleep(0.05)
    workspace = Workspace(root, Dispatcher(), Settings())
    journal, start = workspace.journal, time.process_time()
    try:
        cold, _ = await request(journal)
    except TenonError as error:
        print(f"{count:>7} files: after {(time.process_time() - start) * 1000:.0f} ms: {error}")
        return
    warm, end = map(statistics.median, zip(*[await request(journal) for _ in range(5)], strict=True))
    await request(journal, lambda: shutil.rmtree(root / "src"))
    undo = await cpu_ms(journal.undo())
    commit = statistics.median([await cpu_ms(edit(workspace, number)) for number in range(51)])
    print(
        f"{count:>7} files: first {cold:.0f}, repeat {warm:.1f}, end of request {end:.1f}, "
        f"undo of rm -r {undo:.0f}, one-file commit {commit:.1f} (ms of CPU)"
    )


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (200, 10_000, 100_000)):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TENON_HOME"] = f"{scratch}/home"
            asyncio.run(measure(Path(scratch, "project"), count))
