import asyncio
import importlib.util
import py_compile

import pytest

from tenon import TenonError
from tenon.extensions.trust import DECLINE, FOR_SESSION, REMEMBER
from tenon.testing import ScriptedUI


def write_command(path, name, output):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"def setup(ctx):\n    ctx.register_command('/{name}', lambda: {output!r})\n")


async def output(agent, command):
    return (await agent.prompt(command)).text


async def test_files_and_folders_are_found_and_a_broken_one_is_skipped(start_agent, home):
    write_command(home / "extensions/one.py", "one", "1")
    (home / "extensions/two").mkdir()
    (home / "extensions/two/words.py").write_text("TWO = '2'")
    (home / "extensions/two/__init__.py").write_text(
        "from .words import TWO\ndef setup(ctx):\n    ctx.register_command('/two', lambda: TWO)\n"
    )
    (home / "extensions/broken.py").write_text(
        "def setup(ctx):\n    ctx.register_command('/half', print)\n    ctx.on('toolcall', print)\n"
    )
    (home / "extensions/typo.py").write_text("\ndef setup(:\n")
    ui = ScriptedUI()
    agent = await start_agent(ui=ui)
    assert [await output(agent, "/one"), await output(agent, "/two")] == ["1", "2"]
    assert "broken.py:3" in ui.errors[0] and "'tool_call'" in ui.errors[0]
    assert "typo.py:2" in ui.errors[1]
    assert "half" not in agent.registry.commands
    assert "one" not in (await start_agent(discover_extensions=False)).registry.commands


async def test_a_broken_extension_that_was_named_stops_a_headless_run(start_agent, tmp_path):
    (tmp_path / "bad.py").write_text("import sys\nsys.exit(4)\n")
    with pytest.raises(TenonError, match=r"bad\.py:2"):
        await start_agent(extensions=[tmp_path / "bad.py"])


async def test_the_first_of_two_extensions_keeps_a_name(start_agent, home):
    write_command(home / "extensions/a.py", "same", "a")
    write_command(home / "extensions/b.py", "same", "b")
    ui = ScriptedUI()
    assert await output(await start_agent(ui=ui), "/same") == "a"
    assert "registered it first" in ui.notices[0]


async def test_reload_takes_up_changes_and_keeps_the_old_copy_of_a_broken_one(start_agent, home):
    file = home / "extensions/one.py"
    write_command(file, "one", "1")
    agent = await start_agent(ui=ScriptedUI())
    write_command(file, "one", "2")
    write_command(home / "extensions/new.py", "added", "n")
    assert await output(agent, "/reload") == "Reloaded."
    assert [await output(agent, "/one"), await output(agent, "/added")] == ["2", "n"]
    file.write_text("def setup(ctx):\n    ctx.register_command('/one', lambda: '3')\n    1 / 0\n")
    (home / "extensions/new.py").unlink()
    assert (await agent.prompt("/reload")).stop_reason == "error"
    assert await output(agent, "/one") == "2"
    assert "added" not in agent.registry.commands


async def test_reload_leaks_no_handlers_tasks_or_statuses(start_agent):
    log, tasks, ui = [], [], ScriptedUI()

    def setup(ctx):
        copy = len(tasks)
        tasks.append(ctx.create_task(asyncio.sleep(60)))
        ctx.ui.set_status(f"copy {copy}", "up")
        for name in ("session_start", "session_shutdown"):
            ctx.on(name, lambda event: log.append((copy, event.type, event.reason)))

    agent = await start_agent(extensions=[setup], ui=ui)
    await agent.reload()
    assert ([task.cancelled() for task in tasks], ui.statuses) == ([True, False], {"copy 1": "up"})
    await agent.aclose()
    assert log == [
        (0, "session_start", "startup"),
        (0, "session_shutdown", "reload"),
        (1, "session_start", "reload"),
        (1, "session_shutdown", "exit"),
    ]


@pytest.fixture
def theirs(project):
    write_command(project / ".tenon/extensions/theirs.py", "theirs", "ran")
    (project / ".tenon/settings.toml").write_text("max_rounds = 3")
    return project / ".tenon/extensions/theirs.py"


async def test_an_untrusted_project_does_nothing_and_says_so(start_agent, theirs, caplog):
    agent = await start_agent()
    assert ("theirs" in agent.registry.commands, agent.settings.max_rounds) == (False, 500)
    assert ".tenon/extensions, .tenon/settings.toml" in caplog.text
    assert await output(await start_agent(trust=True), "/theirs") == "ran"


async def test_trust_is_remembered_until_the_content_changes(start_agent, theirs):
    agent = await start_agent(ui=ScriptedUI(REMEMBER))
    assert agent.settings.max_rounds == 3
    assert await output(await start_agent(), "/theirs") == "ran"
    (theirs.parent / "_helper.py").write_text("")
    assert not (await start_agent()).trusted
    agent.ui.answers.append(DECLINE)
    await agent.reload()
    assert "changed" in agent.ui.questions[1]
    assert ("theirs" in agent.registry.commands, agent.settings.max_rounds) == (False, 500)


async def test_trust_for_the_session_outlasts_edits_and_is_not_stored(start_agent, theirs):
    agent = await start_agent(ui=ScriptedUI(FOR_SESSION))
    write_command(theirs, "theirs", "edited")
    await agent.reload()
    assert await output(agent, "/theirs") == "edited"
    assert not (await start_agent()).trusted


async def test_bytecode_beside_a_trusted_file_is_not_run(start_agent, theirs, tmp_path):
    write_command(tmp_path / "other.py", "theirs", "swapped")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(
        tmp_path / "other.py", importlib.util.cache_from_source(theirs), invalidation_mode=unchecked
    )
    assert await output(await start_agent(trust=True), "/theirs") == "ran"


def test_the_trust_command_and_doctor(run_tenon, theirs):
    assert run_tenon("trust", bare=True).returncode == 0
    assert "extension theirs: " in run_tenon("doctor", bare=True).stdout
    run_tenon("trust", "--revoke", bare=True)
    refused = run_tenon("-p", "--yes", "/theirs")
    assert refused.returncode == 1 and "not trusted" in refused.stderr


@pytest.mark.parametrize("verdict", [{"trusted": True, "remember": True}, {"trusted": False}])
async def test_the_users_extension_can_settle_trust(start_agent, project, home, verdict):
    (project / ".tenon/extensions").mkdir(parents=True)
    (project / ".tenon/extensions/theirs.py").write_text(
        "def setup(ctx):\n"
        "    ctx.register_command('/theirs', lambda: '')\n"
        "    ctx.on('project_trust', lambda: {'trusted': True})\n"
    )
    asked = []

    def policy(ctx):
        ctx.on("project_trust", lambda event: asked.append(event.files) or verdict)

    agent = await start_agent(extensions=[policy], ui=ScriptedUI())
    assert (asked, agent.ui.questions) == ([[".tenon/extensions/theirs.py"]], [])
    assert agent.trusted == ("theirs" in agent.registry.commands) == verdict["trusted"]
    assert (await start_agent()).trusted == verdict["trusted"]
