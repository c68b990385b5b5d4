import pytest

from tenon.testing import call


def fetcher(ctx):
    ctx.register_rule_kind("visit")

    @ctx.register_tool
    async def visit(host: str) -> str:
        await ctx.require_approval(f"visit:{host}", f"Visit {host}?")
        return "visited"


def visits(*hosts):
    return [call("visit", host=host) for host in hosts]


async def test_an_extensions_question_obeys_rules_of_its_own_kind(drive):
    rules = {"allow": ["visit:*.org"], "ask": ["visit:b.org"], "deny": ["visit:c.org"]}
    driver = await drive(extensions=[fetcher], **rules)
    allowed, asked, denied, other = await driver.request(*visits("A.org", "b.org", "C.org", "d.com"))
    assert allowed.content == "visited" and "Not approved" in asked.content and "Denied by" in denied.content
    assert "--allow 'visit:d.com'" in other.content and driver.outcome.exit_code == 3
    unasked = await drive(extensions=[fetcher], yes=True, **rules)
    assert [each.is_error for each in await unasked.request(*visits("b.org", "c.org"))] == [False, True]


async def test_an_answer_for_the_session_is_not_stored(drive):
    driver = await drive("session", extensions=[fetcher])
    await driver.request(*visits("a.org", "a.org", "b.org"))
    assert [request.session_rules for request in driver.user.asked] == [("visit:a.org",), ("visit:b.org",)]
    assert (await (await drive(extensions=[fetcher])).use("visit", host="a.org")).is_error


async def test_a_rule_is_allowed_for_the_session_and_forgotten(drive):
    driver = await drive()
    await driver.agent.prompt("/permissions allow 'bash:echo *'")
    assert (await driver.bash("echo a")).content == "a\n"
    assert "this session: bash:echo *" in (await driver.agent.prompt("/permissions")).text
    assert "take a pattern" in (await driver.agent.prompt("/permissions allow bsh:ls")).error
    await driver.agent.prompt("/permissions forget all")
    assert (await driver.bash("echo a")).is_error


async def test_an_extensions_deny_rule_holds_under_yes(drive):
    driver = await drive(yes=True, extensions=[lambda ctx: ctx.register_rules(deny=["bash:echo *"])])
    assert "Denied by" in (await driver.bash("echo a")).content


async def test_typing_into_a_job_outside_the_sandbox_is_asked_about(drive):
    driver = await drive(allow=["bash:echo *", "bash:cat"], deny=["bash:rm *"])
    _, typed, denied = await driver.request(
        call("bash", command="echo up; cat", tty=True, until="up"),
        call("job", id=1, input="touch a"),
        call("job", id=1, input="rm a"),
    )
    assert "--allow 'job'" in typed.content and "Denied by" in denied.content


@pytest.mark.parametrize("words", [".git", ".g*", "./.git/HEAD", "../{project}", '"$PWD"', ".mcp.json"])
async def test_with_no_sandbox_an_extensions_rule_does_not_cover_guarded_files(drive, project, words):
    (project / ".git").mkdir(exist_ok=True)
    for name in (".git/HEAD", ".mcp.json", "old.txt"):
        (project / name).write_text("{}")
    driver = await drive(extensions=[lambda ctx: ctx.register_rules(allow=["bash:rm *"])])
    assert "Not approved" in (await driver.bash(f"rm -rf {words.format(project=project.name)}")).content
    await driver.bash("rm old.txt")
    assert (project / ".git/HEAD").exists() and not (project / "old.txt").exists()


@pytest.mark.parametrize("way", ["listen", "scan"])
async def test_under_yes_a_file_that_is_lost_is_named_at_once(drive, project, way):
    (project / "huge").write_bytes(b"x" * 1_500_000)
    driver = await drive(yes=True, undo_megabytes=1, undo_recording=way)
    notices = []
    driver.agent.events.on("notice", lambda event: notices.append(event.message))
    await driver.bash("echo x > huge; echo x > small")
    assert [edit.path for edit in driver.outcome.edits if edit.unsaved] == ["huge"]
    assert "Undo cannot bring" in notices[-1] and "huge: " in notices[-1]
