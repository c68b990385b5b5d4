import pytest

from tenon.testing import ScriptedUI, call


@pytest.fixture
def put(project):
    def write(name, text, folder=project):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())

    return write


@pytest.fixture
def first_request(start_agent, model):
    async def send(**options):
        ui = ScriptedUI()
        await (await start_agent("ok", ui=ui, **options)).prompt("go")
        return str(model.requests[0]["messages"]), ui.notices

    return send


async def test_every_agents_files_are_read_in_place(put, home, first_request):
    names = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".cursorrules"]
    names += [".github/copilot-instructions.md", ".claude/rules/deep/style.md", "AGENTS.override.md"]
    for name in names:
        put(name, f"Said in {name}.")
    put("AGENTS.md", "Overridden.")
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".claude/rules/mine.md"):
        put(name, f"Said in ~/{name}.", home.parent)
        names.append(f"~/{name}")
    sent, notices = await first_request()
    assert [name for name in names if f"Said in {name}." not in sent] == []
    assert "Overridden." not in sent and notices == []


async def test_imports_are_followed_outside_code_and_round_a_cycle(put, first_request):
    put(
        "CLAUDE.md",
        "See @docs/a.md, (@package.json).\n`@docs/no.md`\n```\n@docs/no.md\n```\nme@docs/no.md @types/node",
    )
    put("docs/a.md", "Text of a.\n@b.md")
    put("docs/b.md", "Text of b. @../CLAUDE.md @a.md")
    put("docs/no.md", "Not imported.")
    put("package.json", '{"name": "shop"}')
    sent, notices = await first_request()
    assert [sent.count(text) for text in ("Text of a.", "Text of b.", '"shop"', "Not imported")] == [
        1,
        1,
        1,
        0,
    ]
    assert notices == []


@pytest.mark.parametrize("options", [{}, {"yes": True}])
@pytest.mark.parametrize(
    "target", [".env", "customers/list.md", "~/.ssh/notes.md", "../private.conf", "link.md"]
)
async def test_an_import_obeys_the_read_policy(put, project, home, first_request, target, options):
    put("CLAUDE.md", f"Kept. @{target}")
    put(target.removeprefix("~/"), "kept-private", home.parent if target.startswith("~") else project)
    if target == "link.md":
        (project / target).rename(project / ".env")
        (project / target).symlink_to(".env")
    sent, notices = await first_request(permissions={"deny": ["read:customers/"]}, **options)
    assert "Kept." in sent and "kept-private" not in sent
    assert len(notices) == 1 and target.rpartition("/")[2] in notices[0]


async def test_the_users_own_file_may_import_from_anywhere(put, home, first_request):
    put(".claude/CLAUDE.md", "@~/notes/style.md", home.parent)
    put("notes/style.md", "My style.", home.parent)
    assert "My style." in (await first_request())[0]


async def test_a_missing_or_too_deep_import_is_named(put, first_request):
    put("CLAUDE.md", "@docs/gone.md @0.md")
    for number in range(8):
        put(f"{number}.md", f"Level {number}. @{number + 1}.md")
    sent, notices = await first_request()
    assert "Level 4." in sent and "Level 5." not in sent
    assert "@docs/gone.md does not name a file" in notices[0] and "5 imports deep" in notices[1]


SHARED = "Use pnpm.\n\n## Tests\n\nRun them all.\n"


@pytest.mark.parametrize(
    "copy",
    [
        "@AGENTS.md",
        f"# AGENTS.md\n\n{SHARED}",
        f"\ufeff# CLAUDE.md\n\n{SHARED}\n## More\n\nOnly here.".replace("\n", "\r\n"),
        f"First this.\n# AGENTS.md\n\n{SHARED}And this.",
    ],
)
async def test_a_shared_text_is_sent_once(put, first_request, copy):
    put("AGENTS.md", f"# AGENTS.md\n\n{SHARED}")
    put("CLAUDE.md", copy)
    sent, _ = await first_request()
    assert (sent.count("Use pnpm."), sent.count("Run them all.")) == (1, 1)
    assert all(text in sent for text in ("Only here.", "First this.", "And this.") if text in copy)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (".claude/rules/api.md", 'paths:\n  - "src/**/*.{ts,tsx}"\n  - lib/**'),
        (".claude/rules/api.md", "paths: src/**/*.{ts,tsx}, lib/**"),
        (".cursor/rules/web/api.mdc", "description: API: rules\nglobs: *.py,*.ts\nalwaysApply: false"),
        (".cursor/rules/api.mdc", 'globs: ["src/api/"]'),
        (".github/instructions/api.instructions.md", "applyTo: '**/*.tsx,**/*.ts'"),
    ],
)
async def test_a_rule_arrives_once_when_its_file_is_touched(put, start_agent, model, name, header):
    put(name, f"---\n{header}\n---\nValidate input.")
    put("src/api/a.ts", "a\n")
    put("notes.txt", "n\n")
    read = call("read", path="src/api/a.ts")
    agent = await start_agent(call("read", path="notes.txt"), read, "A.", read, "B.")
    await agent.prompt("go")
    await agent.prompt("again")
    assert [str(each["messages"]).count("Validate input.") for each in model.requests] == [0, 0, 1, 1, 1]


async def test_an_attached_file_brings_its_rule_with_the_first_request(put, start_agent, model):
    put("web/.cursor/rules/a.mdc", "---\nglobs: src/*.ts\n---\nValidate input.")
    put("web/src/a.ts", "a\n")
    await (await start_agent("ok")).prompt("Explain @web/src/a.ts", intent="ask")
    assert "Validate input." in str(model.requests[0]["messages"])


async def test_cursors_other_kinds_of_rule(put, first_request):
    put(".cursor/rules/always.mdc", "---\nglobs: *.ts\nalwaysApply: true\n---\nAlways body.")
    put(
        ".cursor/rules/asked.mdc",
        "---\ndescription: For migrations\nglobs:\nalwaysApply: false\n---\nAsked body.",
    )
    put(".cursor/rules/manual.mdc", "---\nalwaysApply: false\n---\nManual body.")
    sent, _ = await first_request()
    assert "Always body." in sent and "asked.mdc" in sent and "For migrations" in sent
    assert "Asked body." not in sent and "manual" not in sent.lower()


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    "header", ['paths: ["unclosed', "just words", BOMB, "a: " + "[" * 9_000], ids=range(4)
)
async def test_a_broken_rule_costs_only_itself(put, first_request, header):
    put(".claude/rules/bad.md", f"---\n{header}\n---\nBad.")
    put(".claude/rules/good.md", "Good rule.")
    sent, [notice] = await first_request()
    assert "Good rule." in sent and notice.startswith("Skipped the rule .claude/rules/bad.md: the header")


async def test_many_files_together_leave_room_for_the_request(put, first_request):
    for number in range(30):
        put(f".claude/rules/{number}.md", f"Rule {number} says this.\n" * 150)
    put("AGENTS.md", "Short and whole.")
    sent, [notice] = await first_request(context_window=12_000)
    assert "Short and whole." in sent and "Rule 29 says" in sent and "too long" in notice
