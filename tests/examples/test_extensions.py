import subprocess
from types import SimpleNamespace

import pytest

from tenon.testing import Harness, Reply, ScriptedModel, call


def last_sent(tenon):
    return tenon.model.requests[-1]["messages"][-1]["content"]


def texts(tenon):
    context = tenon.agent.session.context()
    return [message.text for message in context if getattr(message, "custom_type", "") != "situation"]


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "a.txt").write_text("committed\n")
    script = "git init -q && git config user.name t && git config user.email t@example.com"
    subprocess.run(f"{script} && git add . && git commit -qm a", shell=True, check=True, cwd=tmp_path)
    return tmp_path


@pytest.fixture
def program(tmp_path_factory, monkeypatch):
    """Put a program on PATH that only says how it was called."""
    folder = tmp_path_factory.mktemp("bin")
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    def install(name):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" | tee -a calls\n')
        (folder / name).chmod(0o755)

    return install


@pytest.mark.example("deploy.py")
def test_deploy(example, program):
    program("make")
    with Harness(
        example, answers=["prod"], replies=[call("bash", command="make deploy"), "ok"], yes=True
    ) as tenon:
        assert tenon.prompt("/d").text == "Deployed to prod"
        tenon.press("ctrl+shift+d")
        tenon.prompt("ship it")
        assert "Only the user deploys" in last_sent(tenon)
        assert (tenon.cwd / "calls").read_text() == "make deploy ENV=prod\nmake deploy ENV=staging\n"


@pytest.mark.example("code_review.py")
def test_code_review(example):
    replies = [call("code_review", path="a.py"), call("read", path="a.py"), "Line 1 divides by zero", "ok"]
    with Harness(example, replies=replies, files={"a.py": "1 / 0\n"}) as tenon:
        tenon.prompt("Review a.py")
        assert last_sent(tenon) == "Line 1 divides by zero"
        assert [e.text for e in tenon.events if e.type == "tool_execution_update"] == [
            "the reviewer runs read"
        ]
        renderer = tenon.agent.registry.tool_renderers["code_review"]
        assert renderer.render_call({"path": "a.py"}, tenon.ui.get_theme()) == "reviewing a.py"


@pytest.mark.example("translate_input.py")
def test_translate_input(example):
    with Harness(example, replies=["Fix the bug", "ok"]) as tenon:
        tenon.prompt("en: 修复这个错误")
        assert texts(tenon) == ["Fix the bug", "ok"]


@pytest.mark.example("custom_compaction.py")
def test_custom_compaction(example):
    long_answers = [Reply("word " * 2_000, delta_size=5_000)] * 3
    with Harness(example, replies=long_answers, context_window=16_000) as tenon:
        for text in ("first", "second", "third"):
            tenon.prompt(text)
        [compaction] = [event for event in tenon.events if event.type == "session_compact"]
        assert compaction.from_extension and "- first" in texts(tenon)[0]


@pytest.mark.example("git_checkpoints.py")
def test_git_checkpoints(example, repository):
    (repository / "a.txt").write_text("uncommitted\n")
    with Harness(example, cwd=repository, replies=["ok"]) as tenon:
        tenon.prompt("change it")
        commit, label = tenon.prompt("/checkpoints").text.split(maxsplit=1)
    assert label == "change it"
    assert subprocess.check_output(["git", "show", f"{commit}:a.txt"], cwd=repository) == b"uncommitted\n"


@pytest.mark.example("protected_paths.py")
def test_protected_paths(example):
    calls = [call("write", path="uv.lock", content="x"), call("read", path="customers/a.csv")]
    with Harness(example, replies=[calls, "ok"], files={"customers/a.csv": "Ada"}) as tenon:
        tenon.prompt("go")
        assert "uv.lock is frozen" in texts(tenon)[2] and "is hidden" in last_sent(tenon)
        assert not (tenon.cwd / "uv.lock").exists()


@pytest.mark.example("todo.py")
def test_todo_follows_the_session(example):
    with Harness(example, replies=[call("todo", open_items=["b"], done_items=["a"]), "ok"]) as tenon:
        tenon.prompt("go")
        first = tenon.agent.session.id
        tenon.prompt("/new")
        assert tenon.ui.widgets == {}
        tenon.run(lambda: tenon.agent.switch_session(first))
        assert tenon.ui.widgets == {"todo": ["✓ a", "☐ b"]}


@pytest.mark.example("docstring_intent.py")
def test_docstring_intent(example):
    reply = '### a.py\n```python\ndef f():\n    """Do nothing."""\n    pass\n```\n'
    with Harness(example, replies=[reply], files={"a.py": "def f():\n    pass\n"}) as tenon:
        tenon.prompt("document @a.py")
        assert "docstrings only" in tenon.model.requests[0]["messages"][0]["content"]
        assert "Do nothing." in (tenon.cwd / "a.py").read_text()


@pytest.mark.example("company_gateway.py")
def test_company_gateway(example, monkeypatch):
    with ScriptedModel("ok") as gateway:
        monkeypatch.setenv("GATEWAY_URL", gateway.url)
        monkeypatch.setenv("GATEWAY_KEY", "gateway-secret")
        with Harness(example) as tenon:
            tenon.run(lambda: tenon.agent.set_model("gateway/big"))
            assert tenon.prompt("go").text == "ok"
            assert tenon.ui.statuses["billing"] == "company account"
        assert (gateway.requests[0]["model"], gateway.requests[0]["user"]) == ("big", "engineering")


@pytest.mark.example("mask_emails.py")
def test_mask_emails(example):
    with Harness(example, replies=[call("bash", command="echo ada@example.com"), "ok"], yes=True) as tenon:
        tenon.prompt("go")
        assert last_sent(tenon).strip() == "[address]"


@pytest.mark.example("handoff.py")
def test_handoff(example):
    with Harness(example, replies=["old answer", "The briefing", "new answer"]) as tenon:
        tenon.prompt("old question")
        assert tenon.prompt("/handoff write tests").text == "new answer"
        assert texts(tenon) == ["The briefing", "write tests", "new answer"]
        tenon.prompt("/back")
        assert texts(tenon) == ["old question", "old answer"]


@pytest.mark.parametrize(("command", "file_stays"), [("/again", False), ("/again fork", True)])
@pytest.mark.example("retry_last.py")
def test_retry_last(example, command, file_stays):
    with Harness(example, replies=[call("write", path="a", content="1"), "one", "two"]) as tenon:
        tenon.prompt("question")
        tenon.prompt(command)
        assert texts(tenon)[-2:] == ["question", "two"] and "one" not in texts(tenon)
        assert (tenon.cwd / "a").exists() == file_stays


@pytest.mark.example("dirty_repo_guard.py")
def test_dirty_repo_guard(example, repository):
    (repository / "a.txt").write_text("changed\n")
    with Harness(example, cwd=repository, answers=[False, True]) as tenon:
        assert [tenon.run(tenon.agent.new_session) for _ in range(2)] == [False, True]


@pytest.mark.example("use_uv.py")
def test_use_uv_is_judged_by_what_it_rewrites_to(example, program):
    program("uv")
    replies = [call("bash", command="pytest -q"), "ok"]
    with Harness(example, replies=replies, allow=["bash:uv run *"], yes=True) as tenon:
        tenon.prompt("go")
        assert last_sent(tenon).strip() == "uv run pytest -q"
        assert tenon.run(lambda: tenon.agent.run_shell("python x")).output.strip() == "uv run python x"
    with Harness(example, replies=replies, permissions={"deny": ["bash:uv *"]}, yes=True) as tenon:
        tenon.prompt("go")
        assert not (tenon.cwd / "calls").exists()


@pytest.mark.example("house_style.py")
def test_house_style(example):
    with Harness(example, replies=["ok"]) as tenon:
        tenon.prompt("Cut a release")
        assert "British English" in tenon.model.requests[0]["messages"][0]["content"]
        assert last_sent(tenon) == "Keep it short."
        assert texts(tenon) == ["Cut a release", "A release needs a changelog entry.", "ok"]


@pytest.mark.example("trim_whitespace.py")
def test_trim_whitespace(example):
    with Harness(example, replies=[call("write", path="a.txt", content="a  \nb"), "ok"]) as tenon:
        tenon.prompt("go")
        assert (tenon.cwd / "a.txt").read_text() == "a\nb\n"
        tenon.prompt("/undo")
        assert not (tenon.cwd / "a.txt").exists()


@pytest.mark.example("look_only.py")
def test_look_only(example):
    with Harness(example, replies=["a", "b"]) as tenon:
        tenon.prompt("/look")
        assert tenon.ui.statuses["look"] == "look only"
        tenon.prompt("go")
        tenon.prompt("/look off")
        tenon.prompt("go")
        offered = [
            {tool["function"]["name"] for tool in request["tools"]} for request in tenon.model.requests
        ]
        assert ("read" in offered[0], "bash" in offered[0], "bash" in offered[1]) == (True, False, True)


@pytest.mark.example("tracked_ls.py")
def test_tracked_ls(example, repository):
    (repository / "untracked.txt").touch()
    with Harness(example, cwd=repository, replies=[call("ls"), "ok"]) as tenon:
        tenon.prompt("go")
        assert last_sent(tenon).strip() == "a.txt"


@pytest.mark.example("self_reload.py")
def test_self_reload(example):
    code = (
        'def setup(ctx):\n    @ctx.register_tool\n    def dice() -> int:\n        "Roll."\n        return 4\n'
    )
    write = call("write", path=".tenon/extensions/dice.py", content=code)
    replies = [[write, call("reload_extensions")], "Written", call("dice"), "Works"]
    with Harness(example, replies=replies, yes=True, trust=True, discover_extensions=True) as tenon:
        assert tenon.prompt("Write me a dice extension").text == "Works"
        assert last_sent(tenon) == "4"


@pytest.mark.example("team_resources")
def test_team_resources(example):
    with Harness(example, replies=["ok"]) as tenon:
        tenon.prompt("/flaky test_login")
        assert last_sent(tenon).startswith("The test test_login fails only sometimes.")


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.example("trusted_folders.py")
async def test_trusted_folders(example, start_agent, project, home, listed):
    (project / ".tenon").mkdir()
    (project / ".tenon/settings.toml").write_text(f'[extensions.trusted_folders]\nfolders = ["{project}"]')
    folder = project.parent if listed else home
    (home / "settings.toml").write_text(f'[extensions.trusted_folders]\nfolders = ["{folder}"]')
    assert (await start_agent(extensions=[example])).trusted == listed


@pytest.mark.example("rate_limits.py")
def test_rate_limits(example):
    with Harness(example, replies=[Reply("ok", headers={"X-RateLimit-Remaining-Requests": "41"})]) as tenon:
        tenon.prompt("Hi")
        assert tenon.ui.statuses["requests"] == "41 requests left"


@pytest.mark.example("wire_log.py")
def test_wire_log(example):
    busy = Reply("Busy", status=529, headers={"Retry-After": "0"})
    with Harness(example, replies=["unlogged", busy, "logged"]) as tenon:
        for text in ("one", "/wire", "two"):
            tenon.prompt(text)
        failed, answered = [
            e for e in tenon.agent.session.entries() if getattr(e, "custom_type", "") == "wire"
        ]
        assert "logged" in str(answered.data["events"]) and "unlogged" not in str(answered.data)
        draw = tenon.agent.registry.entry_renderers["wire"]
        [line] = draw(failed, SimpleNamespace(expanded=False), tenon.ui.get_theme())
        assert line.endswith("scripted: HTTP 529, 0 events")


@pytest.mark.example("two_models.py")
async def test_two_models(example, start_agent, model, home):
    (home / "settings.toml").write_text(
        f'[providers.work]\nbase_url = "{model.url}"\napi_key = "k"\nevery_model.context_window = 128000\n'
        '[extensions.two_models]\nstrong = "work/big"\ncheap = "work/small"'
    )
    replies = [call("ls"), call("write", path="a.txt", content="1"), "Done", "Again"]
    agent = await start_agent(*replies, extensions=[example], model="duo/auto", base_url=None)
    await agent.prompt("go")
    await agent.prompt("more")
    assert [request["model"] for request in model.requests] == ["big", "big", "small", "big"]
