import os
import shutil
import subprocess
import sys

import pytest

from tenon.core.paths import project_state

# One process a crash, forked from this one, which dies at its nth change to any file.
CRASHES = """
import asyncio, os, sys
from pathlib import Path
import chardet, tenon.workspace.transaction, tenon.workspace.journal.pruning
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace

def die_at(left):
    def hook(event, arguments):
        nonlocal left
        writes = event == "open" and arguments[1] and set(arguments[1]) & set("wax+")
        if writes or event in ("os.rename", "os.remove", "os.mkdir", "os.chmod"):
            left -= 1
            if left < 0:
                os._exit(9)
    sys.addaudithook(hook)

async def edit(step):
    transaction = Workspace(Path(sys.argv[1]), Dispatcher(), Settings()).transaction()
    for path in ("a", "linked", "new/file"):
        await transaction.write(path, "the new text\\n")
    await transaction.delete("gone")
    die_at(step)
    await transaction.commit()

chardet.detect(b"warm")
for line in sys.stdin:
    if not os.fork():
        asyncio.run(edit(int(line)))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def crash_at(root, put):
    """Start afresh and die at the given step of a commit. False if it finished before that."""

    def crash_at(step):
        shutil.rmtree(root)
        shutil.rmtree(project_state(root), ignore_errors=True)
        put({"a": "old\n", "linked": "old\n", "gone": "old\n"})
        os.link(root / "linked", root / "twin")
        print(step, file=child.stdin, flush=True)
        return {"9\n": True, "0\n": False}[child.stdout.readline()]

    command = [sys.executable, "-c", CRASHES, str(root)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        yield crash_at


def crash_when(crash_at, condition):
    assert any(crash_at(step) and condition() for step in range(60))


async def test_a_crash_at_any_step_leaves_all_files_or_none(crash_at, open_workspace, root, picture):
    crash_at(0)
    old = picture()
    assert not crash_at(1000)
    new, outcomes = picture(), []
    while crash_at(len(outcomes)):
        workspace = open_workspace()
        await workspace.read("a")
        assert picture() in (old, new)
        outcomes.append(picture() == new)
        if outcomes[-1]:
            await workspace.journal.undo()
            assert picture() == old
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}


async def test_recovery_spares_what_the_user_saved_after_the_crash(crash_at, workspace, root, put):
    crash_when(crash_at, lambda: (root / "a").read_text() != "old\n")
    put({"a": "the new"})  # the user's, though a write that was cut short would look the same
    assert (await workspace.read("a")).text == "the new"
    assert [(root / name).read_text() for name in ("linked", "gone")] == ["old\n", "old\n"]


async def test_a_half_overwritten_hard_link_is_repaired(crash_at, workspace, root, put):
    crash_when(crash_at, lambda: (root / "linked").read_text() != "old\n")
    put({"linked": "thd\n"})
    assert (await workspace.read("twin")).text == "old\n"
