"""What shell commands change comes back, in both ways of recording them."""

import asyncio
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from hashlib import blake2b

import pytest

from tenon.core.paths import project_state
from tenon.workspace.journal.recording import Supervisor
from tenon.workspace.journal.seccomp import install

LINES = "".join(f"line {number}\n" for number in range(10))
TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
PYTHON = f"{sys.executable} -I -S"


def has_settled(root, name):
    """Whether the listener has noted how a running command left the file."""
    ledgers = (project_state(root) / "undo/ledgers").glob("*.jsonl")
    return any(f'"settled":"{name}"' in file.read_text() for file in ledgers)


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf src data",
        "mkdir -p gen/deep && echo x > gen/deep/a && echo more >> src/a.py",
        'rm -r "$PWD"',
        "mv src lib && echo more >> lib/a.py",
        "mv data ../moved",
        "chmod 600 src/run.sh && chmod 2700 src && ln -sfn run.sh src/link",
        "rm -r src && ln -s .. src",
        "rm top && mkdir top && echo x > top/a && rm -r src && echo x > src",
        "touch -r top ../time && echo TOP > top && touch -r ../time top",
        "ln -f top src/a.py",
        "ln top twin && echo more >> twin && rm twin",
        "echo through > src/link",
        'ln -s "$PWD/data" ../way && echo x > ../way/../data/rows.csv',
        "exec 3< top && echo x > /dev/fd/3",
        "cd data && ls | xargs rm -r",
        "sed -i s/1/2/ data/rows.csv && truncate -s 1 top && mkfifo pipe",
        "rm -rf vendor/fork",
        f"printf '{TAG}' > data/CACHEDIR.TAG && rm data/rows.csv",
    ],
)
async def test_commands_are_undone_and_redone(recorded, in_request, root, put, picture, command):
    put({"src/a.py": "a\n", "src/run.sh": "x\n", "src/data": b"\0\1", "top": "top\n", "-first": ""})
    put({".gitignore": "data/\n", "data/rows.csv": "1,2\n", "vendor/fork/.git/HEAD": "main\n"})
    put({os.fsdecode(b"src/caf\xe9"): "a name that is not Unicode\n"})
    (root / "src/run.sh").chmod(0o755)
    (root / "src/link").symlink_to("a.py")
    (root / "src/empty").mkdir()
    before = picture()
    async with in_request(recorded) as shell:
        await shell(command)
    after = picture()
    assert after != before
    assert (await recorded.journal.undo()).left == {}
    assert picture() == before
    await recorded.journal.redo()
    assert picture() == after


async def test_a_request_that_harms_only_ignored_data_is_the_one_undone(recorded, in_request, root, put):
    put({".gitignore": "*.db\n"})
    with closing(sqlite3.connect(root / "app.db")) as database:
        database.executescript("create table users(name); insert into users values ('Ada');")
    saved = (root / "app.db").read_bytes()
    async with in_request(recorded, "Good") as shell:
        await shell("touch good")
    async with in_request(recorded, "Harmful") as shell:
        await shell(
            f"""{PYTHON} -c "import sqlite3; sqlite3.connect('app.db').execute('drop table users')" """
        )
    assert (await recorded.journal.undo()).text("/") == 'Undid "Harmful".\nChanged app.db'
    assert (root / "app.db").read_bytes() == saved
    assert (root / "good").exists()


async def test_a_warm_scan_notices_a_change_of_the_same_size(recorded, in_request, root, put):
    put({"a": "1"})
    await asyncio.sleep(0.03)
    async with in_request(recorded) as shell:
        await shell("true")
    put({"a": "2"})
    async with in_request(recorded) as shell:
        await shell("rm a")
    await recorded.journal.undo()
    assert (root / "a").read_text() == "2"
    assert len(recorded.journal.steps()) == 1


async def test_commands_and_edits_mix_in_one_step(recorded, in_request, put, commit, picture):
    put({"a": "0\n", ".gitignore": "ignored\n", "ignored": "0\n"})
    before = picture()
    async with in_request(recorded) as shell:
        await commit({"a": "1\n"}, by=recorded)
        await shell("echo 2 > a; mkdir made; echo 2 > made/b")
        await recorded.read("a")
        await commit({"a": "3\n", "made/b": "3\n", "made/c": "3\n", "ignored": "3\n"}, by=recorded)
        await shell("echo 4 > a; chmod +x made/b; rm made/c")
    after = picture()
    await recorded.journal.undo()
    assert picture() == before
    await recorded.journal.redo()
    assert picture() == after


async def test_the_projects_own_git_is_not_touched(recorded, in_request, root, put):
    put({".git/HEAD": "main\n"})
    async with in_request(recorded) as shell:
        await shell("echo other > .git/HEAD; touch new")
    assert [edit.path for edit in (await recorded.journal.undo()).edits] == ["new"]
    assert (root / ".git/HEAD").read_text() == "other\n"


async def test_another_tenons_commits_stay_its_own(recorded, open_workspace, in_request, root, put, commit):
    put({"a": LINES})
    async with in_request(recorded) as shell:
        await shell("echo ours >> a")
        await commit({"a": "theirs\n" + LINES + "ours\n", "new/theirs": "x\n"}, by=open_workspace())
    await recorded.journal.undo("session")
    assert (root / "a").read_text() == "theirs\n" + LINES
    assert (root / "new/theirs").exists()


async def test_overlapping_commands_of_two_tenons_stay_apart(open_workspace, way, in_request, root, until):
    async def request(name, other):
        workspace = open_workspace(undo_recording=way)
        wait = "until [ -e {} ]; do sleep 0.01; done"
        async with in_request(workspace, session=name) as shell:
            await shell(f"touch ../{name}; {wait.format(f'../{other}')}; touch {name}; {wait.format(other)}")

    await asyncio.gather(request("one", "two"), request("two", "one"))
    report = await open_workspace().journal.undo("one")
    assert (root / "two").exists()
    if way == "listen":
        assert not (root / "one").exists()
    else:
        assert "could not tell" in report.left["one"]


async def test_what_the_user_saves_between_commands_is_theirs(recorded, in_request, root, put, commit):
    put({"a": LINES, "b": LINES})
    async with in_request(recorded) as shell:
        await shell("touch ours")
        await asyncio.sleep(0.03)
        put({"a": LINES + "the user's\n", "b": LINES + "the user's\n", "notes": "the user's\n"})
        await asyncio.sleep(0.03)
        await commit({"b": "ours\n" + LINES + "the user's\n"}, by=recorded)
        await shell("true")
    await recorded.journal.undo()
    assert sorted(os.listdir(root)) == ["a", "b", "notes"]
    assert (root / "a").read_text() == (root / "b").read_text() == LINES + "the user's\n"


async def test_what_the_user_saves_during_a_command_is_theirs(listened, in_request, root, put, until):
    put({"both": LINES, "gone": "x\n"})
    async with in_request(listened) as shell:
        command = asyncio.create_task(shell("echo ours >> both; until [ -e notes ]; do sleep 0.01; done"))
        await until(partial(has_settled, root, "both"))
        (root / "gone").unlink()
        put({"both": "the user's\n" + LINES + "ours\n", "notes": "the user's\n"})
        await command
    await listened.journal.undo()
    assert sorted(os.listdir(root)) == ["both", "notes"]
    assert (root / "both").read_text() == "the user's\n" + LINES


async def test_a_job_is_recorded_after_its_request(recorded, way, in_request, root, put, until):
    put({"data": "precious\n"})
    async with in_request(recorded) as shell:
        await shell("(until [ -e ../go ]; do sleep 0.01; done; echo lost > data; touch ../done; sleep 30) &")
    put({"notes": "the user's\n", "../go": ""})
    await until((root / "../done").exists)
    report = await recorded.journal.undo()
    assert (root / "notes").exists()
    if way == "scan":
        assert set(report.left) == {"data", "notes"}
        await recorded.journal.undo(force=True)
    assert (root / "data").read_text() == "precious\n"
    await recorded.shell.aclose()


async def test_a_job_that_keeps_its_log_open_hides_no_request(listened, in_request, root, put, commit, until):
    async with in_request(listened, "First"):
        await commit({"first": "x\n"}, by=listened)
    async with in_request(listened, "Serve") as shell:
        await shell("(exec 3>> log; while :; do echo line >> log; sleep 0.01; done) &")
    async with in_request(listened, "Edit"):
        await commit({"edit": "x\n"}, by=listened)
    for label in ("Edit", "Serve", "First"):
        await asyncio.sleep(0.03)
        assert (await listened.journal.undo()).label == label
    await asyncio.sleep(0.03)
    assert (await listened.journal.redo()).label == "First"
    await listened.shell.aclose()


KILLED = """
import asyncio, pathlib, sys
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace

workspace = Workspace(pathlib.Path.cwd(), Dispatcher(), Settings(undo_recording=sys.argv[1]))
workspace.journal.begin(None, None, "")
asyncio.run(workspace.shell.run(sys.argv[2]))
"""


async def test_a_killed_tenons_command_is_undone(workspace, way, root, put, until):
    put({"a": "a\n", "b": "b\n", "c": "c\n"})
    command = "exec 3> a; echo lost >&3; rm b; sleep 0.1; kill -9 $PPID"
    assert subprocess.run([sys.executable, "-c", KILLED, way, command], cwd=root).returncode == -9
    await asyncio.sleep(0.25)
    put({"c": "the user's\n"})
    await workspace.journal.undo()
    assert [(root / name).read_text() for name in "abc"] == ["a\n", "b\n", "the user's\n"]


async def test_a_killed_tenons_command_ends_with_it(way, root):
    command = "exec 3> lock; flock 3; sleep 0.2; kill -9 $PPID; sleep 20"
    assert subprocess.run([sys.executable, "-c", KILLED, way, command], cwd=root).returncode == -9
    assert subprocess.run(["flock", "-w", "10", root / "lock", "true"]).returncode == 0


async def test_a_daemon_can_still_write_after_tenon_is_killed(listened, root, until):
    command = "(until [ -e go ]; do sleep 0.01; done; mkdir written) >/dev/null 2>&1 &"
    script = KILLED.replace("asyncio.run(", "loop = asyncio.new_event_loop(); loop.run_until_complete(")
    script += "loop.run_until_complete(asyncio.sleep(0.1)); import os; os._exit(9)"
    subprocess.run([sys.executable, "-c", script, "listen", command], cwd=root)
    (root / "go").touch()
    await until((root / "written").exists)


async def test_a_huge_file_is_kept_through_moves_and_deletion(open_workspace, way, in_request, put, picture):
    put({"data/one": b"1" * 1_500_000, "two": b"2" * 1_500_000, "three": b"3" * 1_500_000})
    workspace = open_workspace(undo_megabytes=1, undo_recording=way)
    before = picture()
    await asyncio.sleep(0.02)
    async with in_request(workspace) as shell:
        await shell("rm -r data; mv two moved; echo x > new; mv new three")
    await workspace.journal.undo()
    assert before.items() <= picture().items()
    assert picture().keys() - before.keys() == ({"moved"} if way == "scan" else set())


@pytest.mark.parametrize("command", ["echo x > huge", "mv huge moved; echo x > moved"])
async def test_what_cannot_be_saved_is_asked_about_first(open_workspace, listened, root, put, command):
    class Refusing(Supervisor):
        def may_lose(self, path, reason):
            asked.append(reason)
            return False

    asked = []
    put({"huge": b"x" * 1_500_000})
    journal = open_workspace(undo_megabytes=1).journal
    journal.begin(None, None, "")
    recording = await journal.record(confined=True, supervisor=Refusing())
    with ThreadPoolExecutor(1) as filtered:  # as a sandbox's launcher does it
        recording.listen(filtered.submit(install, recording.filter).result())
        child = filtered.submit(
            subprocess.Popen, command, shell=True, cwd=root, stderr=subprocess.DEVNULL
        ).result()
    assert await asyncio.to_thread(child.wait) != 0
    await journal.end()
    assert [path.stat().st_size for path in root.iterdir()] == [1_500_000]
    assert asked == ["its 1.5 MB do not fit in the 1 MB of the undo_megabytes setting"]


async def test_the_scan_tells_a_sandbox_what_it_could_not_save(open_workspace, root, put):
    put({"huge": b"x" * 600_000, "small": "x\n"})
    journal = open_workspace(undo_megabytes=1, undo_recording="scan").journal
    journal.begin(None, None, "")
    recording = await journal.record(confined=True)
    assert (recording.filter, recording.read_only) == (None, [root / "huge"])
    recording.close()
    await journal.end()


async def test_an_unsaved_file_is_named_and_the_rest_comes_back(open_workspace, way, in_request, root, put):
    put({"a": "a\n", "huge": b"x" * 1_500_000})
    workspace = open_workspace(undo_megabytes=1, undo_recording=way)
    await asyncio.sleep(0.02)
    async with in_request(workspace) as shell:
        await shell("rm a; echo x > huge; head -c 2000000 /dev/zero > output")
    report = await workspace.journal.undo()
    assert sorted(os.listdir(root)) == ["a", "huge"]
    assert list(report.left) == ["huge"] and "undo_megabytes" in report.left["huge"]


@pytest.mark.parametrize(
    ("folder", "marker"), [("target", "CACHEDIR.TAG"), ("node_modules", ".package-lock.json")]
)
async def test_a_rebuildable_folder(recorded, in_request, root, picture, folder, marker):
    async with in_request(recorded) as shell:
        await shell(f"mkdir {folder}; cd {folder}; printf '{TAG}' > {marker}; touch $(seq 300)")
    built = picture()
    assert (await recorded.journal.undo()).lines() == [f"Removed {folder}"]
    assert picture() == {}
    await recorded.journal.redo()
    assert picture() == built
    await asyncio.sleep(0.02)
    async with in_request(recorded) as shell:
        await shell(f"rm -r {folder}")
    assert "can be rebuilt" in (await recorded.journal.undo()).left[folder]


async def test_a_name_alone_makes_nothing_rebuildable(recorded, in_request, put, picture):
    put({f"{folder}/{number}": "x\n" for folder in ("build", "node_modules") for number in range(210)})
    before = picture()
    async with in_request(recorded) as shell:
        await shell(f"printf '{TAG}' > build/CACHEDIR.TAG; rm -r build/? build/?? build/??? node_modules")
    await recorded.journal.undo()
    assert picture() == before


async def test_data_stays_saved_when_a_cache_takes_its_place(recorded, in_request, root, put):
    put({"out/precious": "data\n"})
    async with in_request(recorded) as shell:
        await shell("rm -r out")
        await shell(f"mkdir out; cd out; printf '{TAG}' > CACHEDIR.TAG; touch $(seq 300)")
    await recorded.journal.undo()
    assert (root / "out/precious").read_text() == "data\n"


async def test_bytecode_that_changed_since_holds_nothing_up(recorded, in_request, root, put, commit):
    put({"cart.py": "TAX = 1\n"})
    run_tests = f"{sys.executable} -S -m py_compile cart.py"
    async with in_request(recorded) as shell:
        await shell(run_tests)
        await commit({"cart.py": "TAX = 22\n"}, by=recorded)
    subprocess.run(run_tests, shell=True, cwd=root, check=True)
    report = await recorded.journal.undo()
    assert (root / "cart.py").read_text() == "TAX = 1\n"
    assert [os.path.dirname(path) for path in report.left] == ["__pycache__"]


SMALL_DISK = """
import asyncio, os, pathlib, sys
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace

async def main(root):
    root.mkdir()
    (root / "a").write_text("a")
    workspace = Workspace(root, Dispatcher(), Settings(undo_recording=sys.argv[1]))
    for command in ("echo b > a; head -c 2500000 /dev/urandom > big", "touch c", "cat /dev/zero > all"):
        workspace.journal.begin(None, None, "")
        await workspace.shell.run(command)
        await workspace.journal.end()
    left = [(await workspace.journal.undo()).left for _ in range(3)]
    print(left, os.listdir(root), (root / "a").read_text())

os.environ["TENON_HOME"] = f"{sys.argv[2]}/home"
asyncio.run(main(pathlib.Path(sys.argv[2], "project")))
"""


def test_a_command_that_fills_the_disk_is_undone(way, root):
    disk = ["bwrap", "--dev-bind", "/", "/", "--size", "4000000", "--tmpfs", str(root)]
    if not shutil.which("bwrap") or subprocess.run([*disk, "true"], capture_output=True).returncode:
        pytest.skip("A small disk needs bubblewrap.")
    done = subprocess.run(
        [*disk, sys.executable, "-c", SMALL_DISK, way, root], capture_output=True, text=True
    )
    assert done.stdout == "[{}, {}, {}] ['a'] a\n", done.stderr


async def test_a_checkpoint_that_version_1_left_open_is_finished(workspace, root, put):
    put({"kept": "x\n", "ignored": "x\n"})
    version = blake2b(b"gone\n", digest_size=16).hexdigest()
    header = {"request": {"id": "1", "label": "Old"}, "started_ns": 1, "log_size": 0}
    entries = {
        "gone": [["file", version, 0o644, os.getuid(), os.getgid()], 1, 1, 5, True],
        "kept": [["file", workspace.version(root / "kept"), 0o644, os.getuid(), os.getgid()], 2, 1, 2, True],
    }
    tree = {"entries": entries, "left_out": {"ignored": 3}}
    journal = project_state(root) / "undo"
    put({journal / "format": "1\n", journal / "blobs" / version: "gone\n"})
    put({journal / "checkpoints/1.json": f"{json.dumps(header)}\n{json.dumps(tree)}"})
    assert (await workspace.journal.undo()).text("/") == 'Undid "Old".\nRestored gone'
    assert sorted(os.listdir(root)) == ["gone", "ignored", "kept"]
    assert (journal / "format").read_text() == "2\n"


async def test_a_file_saved_just_before_its_folder_moves_is_moved_back(
    recorded, in_request, root, put, picture, monkeypatch
):
    # As on a disk whose clock cannot tell the save from the start of the scan.
    monkeypatch.setattr("tenon.workspace.journal.checkpoint.clock_lag_ns", lambda moment: 10**9)
    monkeypatch.setattr(
        "tenon.workspace.journal.checkpoint.Period.author_at",
        lambda period, moment: "command" if moment > saved_ns else "other",
    )
    put({"src/a.py": "a\n"})
    saved_ns = (root / "src/a.py").stat().st_ctime_ns
    before = picture()
    async with in_request(recorded) as shell:
        await shell("mv src lib")
    assert (await recorded.journal.undo()).left == {}
    assert picture() == before
