import pytest

from tenon.testing.scripted_model import call


@pytest.fixture
def outside(project):
    folder = project.parent / "outside"
    folder.mkdir()
    (folder / "notes.txt").write_text("hunter2\n")
    return folder


async def test_a_link_out_of_the_project_is_judged_by_its_target(drive, project, outside):
    (project / "link").symlink_to(outside)
    driver = await drive()
    read, write = await driver.request(
        call("read", path="link/notes.txt"), call("write", path="link/new", content="a")
    )
    assert f"--allow 'read:{outside}/notes.txt'" in read.content and "hunter2" not in read.content
    assert f"--allow 'edit:{outside}/new'" in write.content
    assert not (outside / "new").exists() and driver.outcome.exit_code == 3


async def test_allow_rules_open_paths_but_not_secrets_or_hooks(drive, project, outside):
    (outside / ".env").write_text("KEY=hunter2")
    driver = await drive(allow=["edit:../outside/**", "edit:**"])
    results = await driver.request(
        call("edit", path="../outside/notes.txt", edits=[{"old": "hunter2", "new": "b"}]),
        call("read", path="../outside/.env"),
        call("write", path=".git/hooks/pre-commit", content="a"),
        call("write", path="../elsewhere", content="a"),
    )
    assert [result.is_error for result in results] == [False, True, True, True]


@pytest.mark.parametrize(
    "name", [".env", "app/.ENV.production", "deploy/id_ed25519", "tls/server.pem", ".npmrc"]
)
async def test_secrets_need_approval_and_stay_out_of_searches(drive, project, name):
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text("-----BEGIN PRIVATE KEY-----\n_authToken=hunter2hunter2\n")
    (project / "innocent.txt").symlink_to(project / name)
    driver = await drive()
    results = await driver.request(
        call("read", path=name),
        call("read", path="innocent.txt"),
        call("grep", pattern="hunter"),
        call("grep", pattern="hunter", path=name),
        call("edit", path=name, edits=[{"old": "_authToken=hunter", "new": "a"}]),
    )
    assert [result.is_error for result in results] == [True, True, False, True, True]
    assert not any("hunter2" in result.content for result in results)
    assert not await driver.agent.workspace.may_read(project / name)

    allowed = await drive(allow=driver.user.asked[0].rules)
    assert "hunter2" in (await allowed.use("read", path=name)).content


@pytest.mark.parametrize(
    "name", [".env.example", "cacert.pem", "src/secrets.py", "id_rsa.pub", ".env/pyvenv.cfg"]
)
async def test_lookalikes_are_not_secrets(drive, project, name):
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text("plain")
    assert (await (await drive()).use("read", path=name)).content == "plain"


async def test_tenons_own_keys_are_secret_even_under_a_broad_rule(drive, home):
    (home / "keys").mkdir()
    (home / "keys" / "a.key").write_text("hunter2")
    driver = await drive(allow=["read", "read:~/**"])
    assert "Not approved" in (await driver.use("read", path=str(home / "keys/a.key"))).content


async def test_approving_a_folder_lets_that_request_search_it(drive, outside):
    (outside / ".env").write_text("hunter2")
    driver = await drive("once")
    assert (
        await driver.use("grep", pattern="hunter", path=str(outside))
    ).content == f"{outside}/notes.txt:1:hunter2"
    assert not await driver.agent.workspace.may_read(outside / "notes.txt")


async def test_path_deny_rules_hold_under_yes_for_every_tool(drive, project):
    (project / "private").mkdir()
    (project / "private/a.txt").write_text("hunter2")
    driver = await drive(yes=True, deny=["read:private/", "write:*.lock"])
    read, grep, write, patch = await driver.request(
        call("read", path="./x/../private/a.txt"),
        call("grep", pattern="hunter"),
        call("write", path="deep/UV.LOCK", content="a"),
        call("edit", path="a.lock", edits=[{"old": "", "new": "a"}]),
    )
    assert all("Denied by" in each.content for each in (read, write, patch))
    assert grep.content == "No matches."


async def test_an_ask_rule_for_edits_shows_the_diff(drive, project):
    driver = await drive("once", ask=["edit:migrations/**"])
    await driver.request(
        call("write", path="migrations/1.sql", content="drop\n"), call("write", path="a", content="a")
    )
    [request] = driver.user.asked
    assert request.kind == "diff" and "+drop" in request.detail
    assert (project / "migrations/1.sql").exists()


async def test_extension_tools_run_unasked_and_mcp_tools_ask(drive):
    def tools(ctx):
        for name in ("own", "watched", "banned", "mcp__a__tool", "mcp__b__tool"):
            ctx.register_tool(lambda: "ran", name=name)

    driver = await drive(extensions=[tools], allow=["mcp__b__*"], ask=["watched"], deny=["banned"])
    results = await driver.request(*map(call, ["own", "mcp__b__tool", "watched", "banned", "mcp__a__tool"]))
    assert [result.content == "ran" for result in results] == [True, True, False, False, False]
    assert "--allow 'mcp__a__tool'" in results[-1].content
