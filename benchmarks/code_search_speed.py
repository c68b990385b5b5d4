"""Time code search, each run in a new process: python benchmarks/code_search_speed.py SOURCES [FILES]

The tree is FILES (default 10,000) source files of the projects in SOURCES, e.g. the folder of code_search.py.
"""

import asyncio
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace

QUERIES = (
    "Reject a negative Content-Length when parsing request headers",
    "close the socket after a connection timeout",
    "fix memory leak in certificate verification",
)


async def time_search(tree: Path, label: str, query: str) -> None:
    workspace = Workspace(tree, Dispatcher(), Settings())
    wall, cpu = time.perf_counter(), time.process_time()
    from tenon.workspace.search import search_code  # a user waits for the import too

    matches = await search_code(workspace, query)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"{label:18} {wall * 1000:6.0f} ms  CPU {cpu * 1000:6.0f} ms  peak {peak} MiB  {len(matches)} matches"
    )


def copy_tree(sources: Path, tree: Path, count: int) -> None:
    code = (".py", ".c", ".h", ".go", ".java", ".rb", ".js", ".ts", ".rs", ".md")
    projects = sorted(filter(Path.is_dir, sources.iterdir()))
    random.Random(0).shuffle(projects)
    paths = (path for project in projects for path in sorted(project.rglob("*")))
    files = [path for path in paths if path.suffix in code and path.is_file()]
    for index in range(count):
        source = files[index % len(files)]
        target = tree / str(index // len(files)) / source.relative_to(sources)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    print(
        f"{count:,} files, {sum(path.stat().st_size for path in tree.rglob('*') if path.is_file()) >> 20} MiB"
    )


def main(sources: Path, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        os.environ["TENON_HOME"] = f"{scratch}/home"
        subprocess.run([sys.executable, __file__, "--copy", sources, tree, str(count)], check=True)
        for label, query in [
            ("cold", QUERIES[0]),
            *(("warm", query) for query in QUERIES),
            ("one new file", ""),
        ]:
            if not query:
                (tree / "new.py").write_text("def close_socket(): ...\n")
            subprocess.run([sys.executable, __file__, "--time", tree, label, query or QUERIES[1]], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--time", tree, label, query]:
            asyncio.run(time_search(Path(tree), label, query))
        case ["--copy", sources, tree, count]:
            copy_tree(Path(sources), Path(tree), int(count))
        case [sources, *count]:
            main(Path(sources), int(count[0]) if count else 10_000)
