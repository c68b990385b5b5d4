"""Times resuming, listing and appending to sessions. Run: python benchmarks/sessions.py"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tenon.core.messages import AssistantMessage, Text, ToolCall, ToolResultMessage, Usage, UserMessage
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.session.compaction import Compactor
from tenon.session.session import Session

RUNS = 7
SOURCE = Path(statistics.__file__).read_text(encoding="utf-8") + "é → ✓"  # real code, with its escapes

# Each run is a new process, as it is for a user. Importing is not timed: a new session pays that too.
CHILD = """
import sys, time
from pathlib import Path
from tenon.session.finding import list_sessions, open_latest
root = Path(sys.argv[1])
wall, cpu = time.perf_counter(), time.process_time()
result = {}
print(time.perf_counter() - wall, time.process_time() - cpu, len(result))
"""


def add_round(session: Session, number: int) -> None:
    call = ToolCall(f"call_{number}", "read", {"path": f"src/module_{number}.py"})
    session.append_message(AssistantMessage([Text("Reading on."), call], "tool_use", Usage(900, 40)))
    output = session.leaf_id + SOURCE[number % 30_000 :][:9_400]  # unique, since token counts are cached
    session.append_message(ToolResultMessage(call.id, "read", output))


def write_session(root: Path, rounds: int) -> Session:
    session = Session.create(root)
    session.append_message(UserMessage("Read everything."))
    for number in range(rounds):
        add_round(session, number)
    return session


def in_new_processes(title: str, expression: str, root: Path) -> None:
    command = [sys.executable, "-c", CHILD.format(expression), str(root)]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(RUNS)]
    wall, cpu, count = map(statistics.median, zip(*runs, strict=True))
    print(f"{title}: {wall * 1000:.1f} ms ({cpu * 1000:.1f} ms of CPU), {count:.0f} items")


def time_rounds(session: Session) -> None:
    compactor = Compactor(Dispatcher(), Settings(), ask=None)
    size = len(session.context())
    times = []
    for number in range(200):
        began = time.perf_counter()
        add_round(session, number)
        compactor.due(session, window=10**9, overhead=0)
        times.append(time.perf_counter() - began)
    print(f"Store and measure a round after {size:,} messages: {statistics.median(times) * 1000:.3f} ms")


def main(folder: Path) -> None:
    os.environ["TENON_HOME"] = str(folder / "home")
    large = write_session(folder / "large", 5_000)
    large.close()
    title = f"Resume {len(large.entries()):,} entries, {large.path.stat().st_size / 1e6:.0f} MB"
    in_new_processes(title, "open_latest(root).context()", folder / "large")

    for number in range(1_000):
        session = write_session(folder / "many", 5)
        if number % 4 == 0:
            session.set_name(f"Task {number}")
        session.close()
    in_new_processes("List 1,000 sessions", "list_sessions(root)", folder / "many")
    in_new_processes("Continue the latest of 1,000", "open_latest(root).context()", folder / "many")

    time_rounds(write_session(folder / "short", 5))
    time_rounds(Session.open(large.path))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
