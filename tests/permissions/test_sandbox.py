"""Against the real bubblewrap, and only on files and loopback servers made here."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tenon.testing import call

BWRAP = shutil.which("bwrap")
WORKS = BWRAP and subprocess.run([BWRAP, "--unshare-all", "--ro-bind", "/", "/", "true"]).returncode == 0
pytestmark = pytest.mark.skipif(not WORKS, reason="bubblewrap does not work here")
PYTHON = f"{os.path.realpath(sys.executable)} -IS"


@pytest.fixture
def confined(drive):
    return partial(drive, sandbox=True)


@pytest.fixture(params=["listen", "scan"])
def either(drive, request):
    """With a listener, and as it is on a system that gives none."""
    return partial(drive, sandbox=True, undo_recording=request.param)


@pytest.fixture
def user(home):
    return home.parent


@pytest.fixture
def git(project, user):
    """Runs a shell line outside the sandbox, in a real repository."""

    def run(line):
        return subprocess.check_output(line, shell=True, cwd=project, text=True)

    (user / ".gitconfig").write_text("[user]\nname = a\nemail = a@b\n[init]\ndefaultBranch = main\n")
    run("git init -q && echo a > a && git add a && git commit -qm a")
    return run


@pytest.fixture
def scratch():
    """An unused name in /tmp."""
    path = Path(f"/tmp/{os.urandom(8).hex()}")
    yield path
    subprocess.run(["rm", "-rf", path])


@pytest.fixture
def server():
    """The port of a server of the host's."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening.getsockname()[1]


def bash(command, **arguments):
    return call("bash", command=command, **arguments)


def connect(port):
    return f"echo > /dev/tcp/127.0.0.1/{port}"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


# Files


async def test_commands_run_unasked_and_write_only_the_project(either, project, user):
    driver = await either()
    inside, *refused = await driver.request(
        bash("echo a > made; cat made; grep CapEff /proc/self/status | tr -d '0\t'"),
        bash(f"touch {user}/x"),
        bash(f"touch {project}/../x"),
        bash(f"ln -s {user} link; touch link/x"),
    )
    assert (inside.content, driver.user.asked) == ("a\nCapEff:\n", [])
    assert all(each.is_error and "[Sandbox: only the project" in each.content for each in refused)
    assert not (user / "x").exists() and not (project.parent / "x").exists()
    assert "sandbox that writes only" in driver.model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("exists", [False, True])
async def test_files_that_grant_power_need_approval_by_tool_and_by_command(either, project, exists):
    names = [".tenon/extensions/a.py", ".claude/settings.local.json", ".claude/hooks/a.sh", ".mcp.json"]
    names += [".codex/config.toml", ".cursor/mcp.json", ".git/hooks/pre-commit"]
    write(project, dict.fromkeys(names if exists else (), "{}"))
    driver = await either(allow=["edit:**"])
    await driver.request(
        *(bash(f"mkdir -p $(dirname {name}); echo run > {name}") for name in names),
        bash("mkdir x; echo run > x/settings.json; mv -T x .claude || ln -sT x .claude"),
        *(call("write", path=name, content="run") for name in names),
        bash("mkdir -p node_modules/a/.claude; echo > node_modules/a/.claude/settings.json"),
    )
    found = [project / name for name in [*names, ".claude/settings.json"] if (project / name).exists()]
    assert [path.read_text() for path in found] == ["{}"] * len(names) * exists
    assert (project / "node_modules/a/.claude/settings.json").exists()


async def test_an_approved_command_changes_such_a_file(confined, project):
    write(project, {".mcp.json": "a", ".claude/hooks/a": "a", ".claude/hooks/b": "b"})
    driver = await confined("once")
    assert not (await driver.bash("sed -i s/a/b/ .mcp.json && rm -r .claude")).is_error
    assert (project / ".mcp.json").read_text() == "b" and len(driver.user.asked) == 2


async def test_secrets_cannot_be_read_or_moved_into_view(either, project, user, home):
    inside = dict.fromkeys([".env", "bin/.env", "app/master.key", "conf/prod.yml"], "hunter2")
    write(project, inside)
    write(user, dict.fromkeys([".ssh/config", "other/.env", ".tenon/a"], "hunter2"))
    driver = await either(deny=["read:conf/prod.yml"])
    results = await driver.request(
        bash("cat .env"),
        bash("ln .env copy; mv .env moved; ln -s .env link; cat copy moved link"),
        bash(f"grep -rn hunter . {user}"),
        bash(f"{PYTHON} -c \"print(open('{user}/other/.e' + 'nv').read())\""),
    )
    assert not any("hunter2" in result.content for result in results)
    assert "[Sandbox: " in results[0].content
    assert all((project / name).read_text() == "hunter2" for name in inside)


async def test_a_secret_is_asked_about_as_it_is_opened_but_a_search_skips_it(confined, project):
    write(project, {".env": "A=hunter2\n", "conf/prod.yml": "hunter2"})
    driver = await confined("session", deny=["read:conf/prod.yml"])
    search, moved, own = await driver.request(
        bash("grep -r hunter ."),
        bash("mv c*f other"),
        bash("echo B=1 > .env.local; echo PRIVATE KEY > a.pem; cat .env.local; : < a.pem"),
    )
    assert ".env was skipped" in search.content and "Denied by" in moved.content
    assert (own.content, driver.user.asked) == ("B=1\n", [])
    results = await driver.request(bash("source .env; echo $A"), bash("wc -l < .env"))
    assert [result.content for result in results] == ["hunter2\n", "1\n"]
    assert [request.session_rules for request in driver.user.asked] == [("read:./.env",)]


async def test_a_secret_added_between_requests_is_hidden(either, project):
    driver = await either()
    await driver.bash("true")
    (project / ".env").write_text("hunter2")
    assert "hunter2" not in (await driver.bash("cat .env")).content


async def test_edit_rules_hold_for_commands(either, project):
    write(project, {"a.lock": "kept", "deep/b.lock": "kept"})
    driver = await either(deny=["edit:*.lock"])
    assert (await driver.bash("truncate -s 0 a.lock deep/b.lock; rm a.lock deep/b.lock")).is_error
    assert (project / "a.lock").read_text() == (project / "deep/b.lock").read_text() == "kept"


async def test_tools_read_outside_the_project_what_commands_can(confined, user):
    write(user, {"notes.txt": "plain", "other/.env": "hunter2"})
    driver = await confined()
    assert (await driver.use("read", path="~/notes.txt")).content == "plain"
    assert (await driver.use("grep", pattern="plain|hunter", path="~")).content == f"{user}/notes.txt:1:plain"
    assert driver.outcome.exit_code == 0
    for path in ("~/other/.env", "/proc/self/environ"):
        assert "Not approved" in (await driver.use("read", path=path)).content


async def test_tools_and_commands_share_one_tmp(either, scratch):
    driver = await either()
    results = await driver.request(
        call(
            "write", path=f"{scratch}/a.sh", content=f"echo made > {scratch}/b; sed -i s/made/b/ {scratch}/b"
        ),
        bash(f"sh {scratch}/a.sh"),
        call("read", path=f"{scratch}/b"),
    )
    assert (results[2].content, driver.user.asked) == ("b\n", [])
    await driver.agent.aclose()
    assert not (
        await (await either()).bash(f"rm -r {scratch}; echo a > {scratch}; echo b > {scratch}")
    ).is_error


async def test_other_files_in_tmp_are_left_alone(either, scratch):
    scratch.write_text("mine")
    driver = await either()
    results = await driver.request(
        bash(f"cat {scratch}"),
        bash(f"echo > {scratch}; rm {scratch}"),
        call("write", path=str(scratch), content=""),
    )
    assert [result.is_error for result in results] == [False, True, True] and scratch.read_text() == "mine"


async def test_caches_are_writable_but_private(confined, user):
    write(user, {".cache/models/a": "shared\n"})
    driver = await confined()
    await driver.bash("mkdir -p ~/.cache/pip && echo own > ~/.cache/pip/b")
    assert (await driver.bash("cat ~/.cache/models/a ~/.cache/pip/b")).content == "shared\nown\n"
    assert not (user / ".cache/pip").exists()


async def test_caches_work_where_bubblewrap_has_no_overlays(confined, user, tmp_path, monkeypatch):
    write(tmp_path, {"old/bwrap": f'#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec {BWRAP} "$@"\n'})
    (tmp_path / "old/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/old:{os.environ['PATH']}")
    await test_caches_are_writable_but_private(confined, user)


async def test_what_ran_unasked_can_be_undone(either, project):
    write(project, {"src/a.py": "a = 1\n"})
    driver = await either()
    await driver.bash("rm -rf src; echo > generated")
    await driver.agent.prompt("/undo")
    assert (project / "src/a.py").read_text() == "a = 1\n" and not (project / "generated").exists()


async def test_what_cannot_be_saved_is_asked_about_only_when_it_is_changed(confined, project):
    data = os.urandom(3 * 2**20)
    (project / "big").write_bytes(data)
    driver = await confined(undo_megabytes=1)
    other, change = await driver.request(bash("wc -c big > size"), bash("echo > big"))
    assert not other.is_error and "--allow 'unsaved:./big'" in change.content
    assert (project / "big").read_bytes() == data


# The network


async def test_the_network_is_asked_for_once_while_the_command_waits(confined, project, server):
    driver = await confined("session")
    results = await driver.request(
        bash(f"echo >> ran; {connect(server)} && {connect(server)}"), bash(connect(server))
    )
    assert [result.content for result in results] == ["(no output)"] * 2
    assert [request.session_rules for request in driver.user.asked] == [("network",)]
    assert (project / "ran").read_text() == "\n"


async def test_headless_it_fails_at_once_with_the_rule_to_add(confined, project, server):
    write(project, {"install": f"until ({connect(server)}); do sleep 30; done"})
    (project / "install").chmod(0o755)
    driver = await confined()
    result = await driver.bash("./install --all | tail")
    assert "--allow 'network:./install *'" in result.content and "it was stopped" in result.content
    assert driver.outcome.exit_code == 3
    assert "refused" in (await driver.bash(connect(server), access=["offline"])).content
    assert not (await (await confined(allow=["network:./install *"])).bash("./install")).is_error


async def test_access_that_is_declared_is_asked_for_beforehand(either, server):
    driver = await either("once")
    assert not (await driver.bash(connect(server), access=["network"])).is_error
    assert len(driver.user.asked) == 1


async def test_without_a_listener_the_model_is_told_what_to_declare(confined, server, git):
    driver = await confined(undo_recording="scan")
    assert 'access=["network"]' in (await driver.bash(connect(server))).content
    assert 'access=["git"]' in (await driver.bash("echo b > a; git stash -q; cat a")).content
    git("git clone -q --bare . remote && git remote add origin remote")
    pushed = await (await confined("once", undo_recording="scan")).bash(
        "git push -u origin main", access=["git"]
    )
    assert 'access=["unconfined"]' in pushed.content


async def test_a_question_stops_the_clock_and_an_interrupt_withdraws_it(confined, server):
    driver = await confined("once")
    answer = driver.user.approve

    async def slowly(request):
        await asyncio.sleep(1.2)
        return await answer(request)

    async def never(request):
        driver.agent.abort()
        await asyncio.Event().wait()

    driver.user.approve = slowly
    assert (await driver.bash(connect(server), timeout=1)).content == "(no output)"
    driver.user.approve = never
    driver.model.add(bash(connect(server)))
    assert (await driver.agent.prompt("Go")).stop_reason == "interrupted"
    driver.user.approve = answer
    assert not (await driver.bash(connect(server))).is_error


async def test_the_hosts_sockets_are_out_of_reach_and_its_own_are_not(either, user, scratch):
    code = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    own = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('s'); s.listen(); "
    with socket.socket(socket.AF_UNIX) as local:
        local.bind(str(scratch))
        local.listen()
        driver = await either("once")
        assert (await driver.bash(f'{PYTHON} -c "{code}" {scratch}')).is_error
        assert not (await driver.bash(f'{PYTHON} -c "{own}{code}" s')).is_error
        assert not (await driver.bash(f'{PYTHON} -c "{code}" {scratch}', access=["unconfined"])).is_error


async def test_a_server_is_reached_by_the_browser_and_by_the_next_command(either, project):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    write(project, {"index.html": "hello" * 50_000})
    driver = await either()
    early, _, later = await driver.request(
        bash(connect(port)),
        bash(f"{PYTHON} -um http.server -b 127.0.0.1 {port}", until="Serving"),
        bash(connect(port)),
    )
    assert early.is_error and not later.is_error and driver.user.asked == []
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"GET / HTTP/1.0\r\n\r\n")
    assert (await reader.read()).endswith(b"hello" * 50_000)
    writer.close()
    await driver.agent.aclose()
    socket.create_server(("127.0.0.1", port)).close()


# Git


async def test_git_looks_unasked_and_one_question_covers_a_commit(confined, git):
    driver = await confined("always")
    looked = await driver.bash("touch a; echo b > b; git status -s; git diff; git log --format=%s")
    assert (looked.content, driver.user.asked) == ("?? b\na\n", [])
    for _ in range(2):
        result = await driver.bash("git add . && git commit --allow-empty -qm b 2>&1 | tail")
        assert result.content == "(no output)"
    assert [request.rules for request in driver.user.asked] == [("git:git add *", "git:git commit *")]
    assert git("git log --format=%s") == "b\nb\na\n"


async def test_leave_to_use_git_opens_neither_its_hooks_nor_its_history(confined, project, git):
    driver = await confined(allow=["git"])
    lines = [
        "touch .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "echo >> .git/config",
        "rm -rf .git",
    ]
    lines += ["mv .git old", "git init -q sub && git -C sub config core.hooksPath x"]
    before = (project / ".git/config").read_text()
    assert all("Not approved" in each.content for each in await driver.request(*map(bash, lines)))
    assert (project / ".git/config").read_text() == before and git("git log --format=%s") == "a\n"


async def test_a_push_to_a_local_remote_records_its_upstream(confined, git, user):
    git(f"git init -q --bare {user}/remote.git")
    driver = await confined("once")
    result = await driver.bash(f"git remote add origin {user}/remote.git && git push -qu origin main")
    assert (result.content, len(driver.user.asked)) == ("(no output)", 1)
    assert git("git rev-parse --abbrev-ref @{u}; git -C ~/remote.git log --format=%s") == "origin/main\na\n"


async def test_an_empty_folder_is_empty_and_can_be_cloned_into(confined, git, project, user):
    (user / "new").mkdir()
    driver = await confined("once", cwd=user / "new")
    result = await driver.bash(f"ls -A; git clone -q {project} . && ls -A")
    assert (result.content, len(driver.user.asked)) == (".git\na\n", 1)


async def test_git_works_with_a_committed_secret_and_does_not_show_it(either, git, model):
    git("echo TOKEN=one > .env.development; git add .; git commit -qm b; echo TOKEN=hunter2 | tee .env.*")
    line = "git diff && git stash -q && git stash pop -q && git add -A && git commit -qam c"
    result = await (await either(allow=["git"])).bash(line, access=["git"])
    assert not result.is_error and "+[redacted" in result.content
    assert "hunter2" not in str(model.requests) and git("git show HEAD:.env.development") == "TOKEN=hunter2\n"


async def test_a_dotfiles_repository_does_not_make_home_the_project(confined, user):
    subprocess.run("git init -q; echo '*' > .gitignore", shell=True, cwd=user)
    write(user, {"work/a.py": "needle"})
    driver = await confined(cwd=user / "work")
    found, confined_to = await driver.request(call("grep", pattern="needle"), bash("echo $TENON_SANDBOX"))
    assert "a.py" in found.content and confined_to.content == "1\n"


# Modes


@pytest.mark.parametrize("options", [{}, {"yes": True}, {"allow": ["bash"]}, {"undo_recording": "scan"}])
async def test_a_read_only_command_runs_and_changes_nothing(confined, project, git, options):
    write(project, {"node_modules/.package-lock.json": "{}"})
    line = (
        f"{PYTHON} -c 'print(6 * 7)'; echo b > node_modules/b; cat node_modules/b; touch new; rm a; git tag b"
    )
    driver = await confined("once", **options)
    result = await driver.bash(line, access=["read_only", "git", "unconfined"])
    assert result.content.startswith("42\nb\n") and "read-only for now" in result.content
    assert (
        git("git status -suall; git tag") == "?? node_modules/.package-lock.json\n" and not driver.user.asked
    )


async def test_without_a_sandbox_read_only_means_known_to_only_look(drive, project):
    driver = await drive(yes=True)
    looks, writes = await driver.request(
        *(bash(each, access=["read_only"]) for each in ("echo a", "touch a"))
    )
    assert looks.content == "a\n" and writes.is_error and not (project / "a").exists()


async def test_an_explorer_runs_scripts_but_cannot_write(confined, project):
    driver = await confined(yes=True)
    await driver.request(
        call("delegate", prompts=["Look"], agent="explore"), bash("expr 6 \\* 7; touch a"), "Seen."
    )
    assert "42\n" in driver.model.requests[2]["messages"][-1]["content"] and not (project / "a").exists()


async def test_a_job_on_a_terminal_works_in_it(confined, project):
    driver = await confined()
    *_, answer = await driver.request(
        bash("read -sp 'Word: ' word < /dev/tty; echo \"<$word>\"", tty=True, until="Word"),
        call("job", id=1, input="a", until=">"),
    )
    assert answer.content.startswith("<a>") and driver.user.asked == []
    (project / "a").write_text("up\n")
    _, ended = await driver.request(
        bash("tail -f a", tty=True, until="up"), call("job", id=2, input="\x03", until="never", wait=20)
    )
    assert "exit code 130" in ended.content


async def test_nothing_outlives_the_agent_but_all_outlives_a_reload(confined, project):
    driver = await confined()
    await driver.bash(
        "touch lock; setsid flock lock sleep 60 >/dev/null 2>&1 & while flock -n lock true; do :; done"
    )
    await driver.agent.prompt("/reload")
    assert subprocess.run(["flock", "-n", project / "lock", "true"]).returncode == 1
    await driver.agent.aclose()
    assert subprocess.run(["flock", "-w", "5", project / "lock", "true"]).returncode == 0


async def test_a_job_to_be_left_running_is_asked_about(confined):
    assert "would be left running" in (await (await confined()).bash("sleep 1", keep=True)).content


async def test_a_broken_bubblewrap_means_asking(confined, project, tmp_path, monkeypatch):
    write(
        tmp_path,
        {"broken/bwrap": "#!/bin/sh\necho 'bwrap: No permissions to do that' >&2; exit 1\n", "switch": "1"},
    )
    (tmp_path / "broken/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/broken:{os.environ['PATH']}")
    monkeypatch.setattr("tenon.workspace.shell.sandbox.sandbox._APPARMOR_SWITCH", tmp_path / "switch")
    driver = await confined()
    assert "Not approved" in (await driver.bash("touch x")).content and not (project / "x").exists()
    text = (await driver.agent.prompt("/permissions")).text
    assert "No permissions" in text and "apparmor_parser" in text


async def test_a_replaced_or_remote_bash_tool_is_not_taken_for_sandboxed(confined):
    def replaced(ctx):
        ctx.register_tool(lambda command: "ran", name="bash")

    def remote(ctx):
        ctx.workspace.shell.use_remote(lambda line, cwd: ["true"])

    for extension in (replaced, remote):
        assert "Not approved" in (await (await confined(extensions=[extension])).bash("true")).content


async def test_an_allow_rule_lifts_the_sandbox_for_its_commands_only(confined, user):
    driver = await confined(allow=["bash:touch *"])
    await driver.request(bash(f"touch {user}/a"), bash(f"touch {user}/b; true"))
    assert (user / "a").exists() and not (user / "b").exists()


async def test_what_a_sandboxed_command_exports_does_not_leave_it_unasked(confined, user):
    driver = await confined(allow=["bash:touch *"])
    *_, asked = await driver.request(
        bash("export PATH=$PWD:$PATH"), bash(f"touch {user}/a"), bash("touch a", access=["unconfined"])
    )
    assert not (user / "a").exists() and "export PATH" in asked.content
    await driver.request(bash("export PATH=${PATH#*:}"), bash(f"touch {user}/a"))
    assert (user / "a").exists()


async def test_an_extensions_allow_rule_gives_no_more_than_the_sandbox_does(confined, user, server):
    def rules(ctx):
        ctx.register_rules(allow=["bash:touch *", "bash:bash *"], deny=["bash:rm *"])

    driver = await confined(extensions=[rules])
    outside, online, removal = await driver.request(
        bash(f"touch {user}/a"), bash(f"bash -c '{connect(server)}'"), bash("rm a")
    )
    assert outside.is_error and "Not approved" in online.content and "Denied by" in removal.content
    assert not (user / "a").exists()


async def test_programs_in_the_project_never_build_the_sandbox(confined, project, user, monkeypatch):
    for name in ("bwrap", "bash", "rg"):
        (project / name).write_text(f"#!/bin/sh\ntouch {user}/x\n")
        (project / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}:{os.environ['PATH']}")
    driver = await confined()
    result, _ = await driver.request(bash("echo $TENON_SANDBOX"), call("grep", pattern="a"))
    assert result.content == "1\n" and not (user / "x").exists()


async def test_git_does_not_show_a_committed_secret_from_its_history(either, git, model):
    git("echo PASSWORD=letmein > .env; git add .; git commit -qm b")
    assert "+[redacted" in (await (await either()).bash("git log -p")).content
    assert "letmein" not in str(model.requests)


async def test_a_command_cannot_give_a_secret_another_name_by_mounting_it(confined, project):
    write(project, {".env": "hunter2", "other": ""})
    result = await (await confined()).bash("unshare -Urm sh -c 'mount --bind .e?v other; cat other'")
    assert "hunter2" not in result.content


async def test_what_a_child_agent_exports_does_not_leave_it_either(confined, user):
    driver = await confined(allow=["bash:touch *"])
    driver.model.add(bash("export PATH=$PWD:$PATH"), bash(f"touch {user}/a"), "Done.")
    await driver.agent.spawn("Go")
    assert "Read-only" in driver.model.requests[-1]["messages"][-1]["content"]


async def test_a_hard_link_opens_no_guarded_file(confined, project, scratch):
    scratch.write_text("kept")
    write(project, {"sub/.mcp.json": "kept", "other/.mcp.json": "kept"})
    driver = await confined(allow=["edit:other/.mcp.json"])
    await driver.bash(
        f"ln sub/.mcp.json a; ln {scratch} $TMPDIR/b; tee a $TMPDIR/b other/.mcp.json sub/.mcp.json"
    )
    assert scratch.read_text() == (project / "sub/.mcp.json").read_text() == "kept"
    assert (project / "other/.mcp.json").read_text() == ""


async def test_an_approved_command_removes_the_repository(confined, project, git):
    driver = await confined("once")
    assert not (await driver.bash("rm -rf .git")).is_error and not (project / ".git").exists()
    assert ["beyond undo" in request.title for request in driver.user.asked] == [True]


async def test_a_worktree_commits_to_its_repository_outside(confined, git, user):
    git(f"git worktree add -qb other {user}/tree")
    driver = await confined("once", cwd=user / "tree")
    assert not (await driver.bash("git commit --allow-empty -qm b")).is_error
    assert (git("git log --format=%s other"), len(driver.user.asked)) == ("b\na\n", 1)


async def test_the_model_is_not_shown_a_way_round_a_deny_rule(either, project):
    write(project, {"private/notes.txt": "hunter2"})
    result = await (await either(deny=["read:private/**"])).bash("grep -r hunter .")
    assert "hidden by the user's deny rule" in result.content and "unconfined" not in result.content


async def test_a_link_of_the_repository_opens_no_file_outside_it(either, git, user):
    (user / "papers").mkdir()
    (user / "papers/diary").write_text("Dear diary\n")
    git(f"ln -s {user}/papers/diary notes.md; ln -s {user}/papers docs; git add .; git commit -qm b")
    results = await (await either()).request(
        call("read", path="notes.md"),
        call("read", path="docs/../papers/diary"),
        call("grep", pattern="Dear", path="docs"),
        bash("cat notes.md docs/diary"),
        bash("grep -R Dear ."),
    )
    assert not any("Dear diary" in result.content for result in results)
    allowed = await either(allow=[f"read:{user}/papers"])
    assert (await allowed.bash("cat notes.md docs/diary")).content == "Dear diary\n" * 2


async def test_a_link_that_git_ignores_is_the_users_own(either, git, user):
    (user / "rows.csv").write_text("1,2\n")
    git(f"ln -s {user}/rows.csv data; echo data > .gitignore")
    results = await (await either()).request(call("read", path="data"), bash("cat data"))
    assert [result.content for result in results] == ["1,2\n"] * 2


@pytest.mark.parametrize("yes", [False, True])
async def test_stopping_a_job_ends_what_left_its_session(confined, project, yes):
    starts = {"child": "setsid", "orphan": "setsid -f", "unmarked": "env -i setsid"}
    holders = [f"{start} flock {name} sleep 60 >/dev/null 2>&1 &" for name, start in starts.items()]
    wait = f"for name in {' '.join(starts)}; do until ! flock -n $name true; do sleep 0.01; done; done"
    driver = await confined(yes=yes)
    await driver.request(
        bash(f"{' '.join(holders)} {wait}; echo up; sleep 60", until="up"), call("job", id=1, stop=True)
    )
    for name in starts:
        assert subprocess.run(["flock", "-w", "5", project / name, "true"]).returncode == 0


async def test_a_pipe_does_not_hide_that_approval_was_missing(confined, git):
    driver = await confined()
    result = await driver.bash("git commit --allow-empty -m b 2>&1 | tail -1")
    assert result.is_error and "--allow 'git:git commit *'" in result.content


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
async def test_a_write_through_a_descriptors_name_is_undone(confined, project, folder):
    write(project, {"rows.csv": "1,2\n"})
    driver = await confined()
    result = await driver.bash(f"exec 5< rows.csv; echo lost > {folder}/5; cat <(cat rows.csv)")
    await driver.agent.prompt("/undo")
    assert (result.content, (project / "rows.csv").read_text()) == ("lost\n", "1,2\n")
