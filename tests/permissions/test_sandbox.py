"""Against the real bubblewrap, and only on files and loopback servers made here."""

import os
import shutil
import socket
import subprocess
import sys
from functools import partial

import pytest

from tenon.testing.scripted_model import call

BWRAP = shutil.which("bwrap")
WORKS = BWRAP and subprocess.run([BWRAP, "--unshare-all", "--ro-bind", "/", "/", "true"]).returncode == 0
pytestmark = pytest.mark.skipif(not WORKS, reason="bubblewrap does not work here")
PYTHON = f"{os.path.realpath(sys.executable)} -IS"


@pytest.fixture
def confined(drive):
    return partial(drive, sandbox=True)


@pytest.fixture
def user(home):
    return home.parent


@pytest.fixture
def repository(project):
    subprocess.run(
        "git init -q && git config user.name a && git config user.email a@b", shell=True, cwd=project
    )


def bash(command, **arguments):
    return call("bash", command=command, **arguments)


def connect(port):
    return f"echo > /dev/tcp/127.0.0.1/{port}"


async def test_commands_run_unasked_and_write_only_the_project(confined, project, user):
    driver = await confined()
    inside, *refused = await driver.request(
        bash("echo a > made; cat made"),
        bash(f"touch {user}/x"),
        bash("touch .git/x"),
        bash(f"for p in /proc/[0-9]*; do touch $p/root{user}/x; done"),
        bash("mkdir -p .tenon/extensions"),
        bash("mv .git other"),
        bash(f"ln -s {user} link; touch link/x"),
    )
    assert (inside.content, driver.user.asked) == ("a\n", [])
    assert all(each.is_error and "[Sandbox: " in each.content for each in refused)
    assert sorted(each.name for each in project.rglob("*")) == [".git", "link", "made"]
    assert not (user / "x").exists()


async def test_secrets_are_hidden_and_cannot_be_moved_into_view(confined, project, user, home):
    files = [
        project / ".env",
        project / "app/.env.local",
        project / "conf/prod.yml",
        user / ".ssh/config",
        home / "a",
    ]
    for path in files:
        path.parent.mkdir(exist_ok=True)
        path.write_text("hunter2")
    driver = await confined(deny=["read:conf/prod.yml"])
    results = await driver.request(
        bash("cat .env"),
        bash("mv app tests; mv conf other; ln .env copy; mv .env moved"),
        bash(f"grep -r hunter . {user}"),
        bash("echo a > app/a; " + PYTHON + " -c \"import os; os.rename('app/a', 'a')\""),
    )
    assert not any("hunter2" in result.content for result in results)
    assert "[Sandbox: .env is hidden" in results[0].content
    assert all(path.read_text() == "hunter2" for path in files) and (project / "a").exists()


async def test_a_secret_added_between_requests_is_hidden(confined, project):
    driver = await confined()
    await driver.bash("true")
    (project / ".env").write_text("hunter2")
    assert "hunter2" not in (await driver.bash("cat .env")).content


async def test_edit_rules_make_paths_read_only(confined, project):
    (project / "a.lock").write_text("kept")
    driver = await confined(deny=["edit:*.lock"])
    assert (await driver.bash("truncate -s 0 a.lock; rm a.lock")).is_error
    assert (project / "a.lock").read_text() == "kept"


async def test_the_hosts_servers_are_reached_only_with_approval(confined, user, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(str(user / "s"))
        local.listen()
        command = connect(server.getsockname()[1])
        driver = await confined("once")
        assert 'access=["network"]' in (await driver.bash(command)).content
        to_socket = f"{PYTHON} -c \"import socket; socket.socket(socket.AF_UNIX).connect('{user}/s')\""
        assert (await driver.bash(to_socket)).is_error
        assert driver.user.asked == []
        assert not (await driver.bash(command, access=["network"])).is_error
        assert not (await driver.bash(to_socket, access=["unconfined"])).is_error
        assert len(driver.user.asked) == 2


async def test_a_server_from_one_command_is_reached_and_stopped_by_the_next(confined, project):
    driver = await confined()
    wait = f"for n in $(seq 100); do ({connect(8123)}) 2>/dev/null && echo up && break; sleep 0.05; done"
    results = await driver.request(
        bash(f"{PYTHON} -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 & echo $! > /tmp/pid"),
        bash(wait),
        bash("kill $(cat /tmp/pid)"),
    )
    assert [result.content for result in results] == ["(no output)", "up\n", "(no output)"]


async def test_nothing_outlives_the_agent(confined, project):
    driver = await confined()
    await driver.bash("touch lock; setsid flock lock sleep 60 >/dev/null 2>&1 & sleep 0.1")
    assert subprocess.run(["flock", "-n", project / "lock", "true"]).returncode == 1
    await driver.agent.aclose()
    assert subprocess.run(["flock", "-w", "5", project / "lock", "true"]).returncode == 0
    assert not (project / ".tenon").exists()


@pytest.mark.usefixtures("repository")
async def test_git_access_is_asked_for_remembered_and_leaves_hooks_alone(confined, project):
    (project / "a").touch()
    driver = await confined("always")
    assert 'access=["git"]' in (await driver.bash("git add a")).content
    for _ in range(2):
        result = await driver.bash("git add a && git commit --allow-empty -qm a 2>&1 | tail", access=["git"])
        assert result.content == "(no output)"
    assert [request.rules for request in driver.user.asked] == [("git:git add *", "git:git commit *")]
    assert (await driver.bash("touch .git/hooks/pre-commit || git config a.b c", access=["git"])).is_error


async def test_caches_are_writable_but_private(confined, user):
    (user / ".cache/models").mkdir(parents=True)
    (user / ".cache/models/a").write_text("shared\n")
    driver = await confined()
    await driver.bash("mkdir -p ~/.cache/pip ~/.npm/x && echo own > ~/.cache/pip/b")
    assert (await driver.bash("cat ~/.cache/models/a ~/.cache/pip/b")).content == "shared\nown\n"
    assert not (user / ".cache/pip").exists() and not (user / ".npm/x").exists()


async def test_caches_work_where_bubblewrap_has_no_overlays(confined, user, tmp_path, monkeypatch):
    old = tmp_path / "old" / "bwrap"
    old.parent.mkdir()
    old.write_text(f'#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec {BWRAP} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    await test_caches_are_writable_but_private(confined, user)


async def test_read_finds_what_a_command_left_in_its_tmp(confined, tmp_path):
    name = f"/tmp/{os.urandom(8).hex()}"
    driver = await confined()
    _, read = await driver.request(bash(f"echo a > {name}"), call("read", path=name))
    assert read.content == "a\n" and not os.path.exists(name)


async def test_what_ran_unasked_can_be_undone(confined, project):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("a = 1\n")
    driver = await confined()
    await driver.bash("rm -rf src; echo > generated")
    await driver.agent.prompt("/undo")
    assert (project / "src/a.py").read_text() == "a = 1\n" and not (project / "generated").exists()


async def test_deleting_ignored_files_asks_unless_they_are_build_output(confined, project):
    (project / ".gitignore").write_text("data/\nbuild/\n*.pyc\n")
    for name in ("app/data/a.db", "build/a.js", "src/a.pyc", "src/a.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    risky = [
        "rm -rf app/data",
        "rm -r *",
        "cd app && rm -fr data",
        "git clean -fdx",
        "find . -delete",
        "rm -rf $A",
    ]
    risky += ["sh -c 'rm -r app'", "find . -name '*.db' | xargs rm", "echo 'a"]
    safe = ["find . -name '*.pyc' -delete", "find . -name build -exec rm -r {} +", "rm -rf build src /tmp/a"]
    risky.append("rm -r $A/$B/data")  # valid, but beyond the grammar, like the next
    safe.append("echo $A/$B/data")
    driver = await confined()
    await driver.request(*map(bash, risky + safe))
    assert [request.detail for request in driver.user.asked] == risky
    assert (project / "app/data/a.db").exists() and not (project / "src").exists()


async def test_a_broken_bubblewrap_means_asking(confined, project, tmp_path, monkeypatch):
    broken = tmp_path / "broken" / "bwrap"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    driver = await confined()
    assert "Not approved" in (await driver.bash("touch x")).content and not (project / "x").exists()
    assert "No permissions" in (await driver.agent.prompt("/permissions")).text


async def test_a_replaced_bash_tool_is_not_taken_for_sandboxed(confined):
    def remote(ctx):
        ctx.register_tool(lambda command: "ran", name="bash")

    assert "Not approved" in (await (await confined(extensions=[remote])).bash("true")).content


async def test_an_allow_rule_lifts_the_sandbox_for_its_commands_only(confined, user):
    driver = await confined(allow=["bash:touch *"])
    await driver.request(bash(f"touch {user}/a"), bash(f"touch {user}/b; true"))
    assert (user / "a").exists() and not (user / "b").exists()


async def test_programs_in_the_project_never_build_the_sandbox(confined, project, user, monkeypatch):
    for name in ("bwrap", "nsenter", "bash", "rg"):
        (project / name).write_text(f"#!/bin/sh\ntouch {user}/x\n")
        (project / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}:{os.environ['PATH']}")
    driver = await confined()
    result, _ = await driver.request(bash("echo $TENON_SANDBOX"), call("grep", pattern="a"))
    assert result.content == "1\n" and not (user / "x").exists()


async def test_a_stash_that_failed_in_silence_is_explained(confined, project, repository):
    subprocess.run("echo a > a && git add a && git commit -qm a && echo b > a", shell=True, cwd=project)
    stash, listing = await (await confined()).request(bash("git stash -q; cat a"), bash("git stash list; :"))
    assert "b\n" in stash.content and 'access=["git"]' in stash.content
    assert "Sandbox" not in listing.content


async def test_what_runs_in_it_outlives_a_reload(confined):
    driver = await confined()
    await driver.bash("sleep 60 >/dev/null 2>&1 & echo $! > /tmp/pid")
    await driver.agent.prompt("/reload")
    assert not (await driver.bash("kill $(cat /tmp/pid)")).is_error


@pytest.mark.parametrize("access", [["network"], ["git"], "git"])
async def test_more_access_is_asked_for_even_by_a_command_that_only_looks(confined, access):
    driver = await confined("no")
    assert "declined" in (await driver.bash("git status", access=access)).content
