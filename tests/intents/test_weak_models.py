"""What is done for a model that names no file, forgets code, or writes its calls as text."""

import json

import pytest

from tenon.testing import Reply, call

SMALL = "coder-3b"
ADD = 'def add(a, b):\n    """The sum."""\n    return a + b\n'
READ = '{"name": "read", "arguments": {"path": "calc.py"}}'


def block(code, path="calc.py"):
    return f"```python\n# filepath: {path}\n{code}```"


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


@pytest.fixture
def fixed(calc):
    return calc.read_text().replace("a - b", "a + b")


@pytest.mark.parametrize("name", ["a.py", "a.js", "a.md", "a.css", "a.json", "Makefile", "my a.weird"])
async def test_a_reply_in_the_form_of_the_attachment_is_applied(start_agent, project, name):
    (project / name).write_text('"one"\n')

    def echo(request):
        shown = request["messages"][-2]["content"]
        return shown[shown.index("```") : shown.rindex("```") + 3].replace("one", "two")

    result = await (await start_agent(echo, intent="edit", model=SMALL)).prompt(f'@"{name}" make it two')
    assert (result.exit_code, (project / name).read_text()) == (0, '"two"\n')


@pytest.mark.parametrize(
    "form",
    [
        "```python\n# calc.py (version 05ce33; initial)\nCODE```",
        "calc.py (version 05ce33; initial)\n````\nCODE````",
        "```python:calc.py\nCODE```",
        "```python\ncalc.py\nCODE```",
        "```\nFile: calc.py\nCODE```",
        "// filepath: calc.py\n```python\nCODE```",
        '<file path="calc.py">\n```python\nCODE```\n</file>',
        "Here is the updated `calc.py`:\n\n```python\nCODE```",
        "```python\nCODE```\n\nFor example:\n```python\nprint(add(1, 2))\n```",
        f"Sure.\n```\n{ADD}```",
    ],
)
async def test_any_evident_naming_is_applied(start_agent, project, calc, fixed, form):
    (project / "other.py").write_text("def other():\n    return 1\n")
    agent = await start_agent(form.replace("CODE", fixed), intent="edit")
    assert (await agent.prompt("@calc.py @other.py fix add")).exit_code == 0
    assert calc.read_text() == fixed


@pytest.mark.parametrize(
    "useless",
    [
        "```python\nprint(add(1, 2))\n```",
        "I have fixed the function.",
        f"# filepath: calc.py\n{ADD}",
        block(ADD.replace("+", "-")),
        block(f'{ADD}\n\ndef half(a):\n    """One of two parts."""\n    return a / 3\n'),
    ],
)
@pytest.mark.parametrize("mended", [True, False])
async def test_a_reply_with_no_usable_edit_is_corrected_once(
    start_agent, model, calc, fixed, useless, mended
):
    before = calc.read_text()
    agent = await start_agent(useless, block(fixed) if mended else useless, intent="edit")
    result = await agent.prompt("@calc.py fix add")
    assert len(model.requests) == 2
    assert (result.stop_reason, calc.read_text()) == (("done", fixed) if mended else ("edit_refused", before))


async def test_giving_up_after_the_correction_is_a_failure(start_agent, calc):
    agent = await start_agent("```python\nprint(1)\n```", "Sorry.", intent="edit")
    assert "/apply FILE" in (await agent.prompt("@calc.py fix add")).error


@pytest.mark.parametrize(
    ("prompt", "account"),
    [("fix add, and drop scale", ""), ("fix add", "I removed scale, too.\n"), ("remove the dead code", "")],
)
async def test_code_may_go_if_somebody_says_so(start_agent, calc, prompt, account):
    code = f'{ADD}\n\ndef half(a):\n    """One of two parts."""\n    return a / 3\n'
    await (await start_agent(account + block(code), intent="edit")).prompt(f"@calc.py {prompt}")
    assert calc.read_text() == code


@pytest.mark.parametrize("name", ["scripted", SMALL])
@pytest.mark.parametrize(("prompt", "kept"), [("remove half", slice(2)), ("delete add", slice(1, 3))])
async def test_a_whole_file_can_remove_its_first_or_last_part(start_agent, calc, name, prompt, kept):
    code = "\n\n\n".join(calc.read_text().strip().split("\n\n\n")[kept]) + "\n"
    await (await start_agent(block(code), intent="edit", model=name)).prompt(f"@calc.py {prompt}")
    assert calc.read_text() == code


@pytest.mark.parametrize(
    ("name", "unused", "used"),
    [
        ("a.py", "import os\n", "import sys\n"),
        ("a.py", "import os\n", "from system import core as sys\n"),
        ("a.js", "const os = require('os');\n", "const sys = require('sys');\n"),
        ("a.js", "import os from 'os';\n", "import { sys } from 'sys';\n"),
    ],
)
async def test_an_import_that_is_still_needed_is_not_dropped(start_agent, sent, project, name, unused, used):
    code = "sys.start(1)\nsys.exit(2)\n"
    (project / name).write_text(unused + used + code)
    agent = await start_agent(block(unused + code, name), block(used + code, name), model=SMALL)
    await agent.prompt(f"Remove the unused import in {name}")
    assert "still uses `sys`" in sent() and (project / name).read_text() == used + code


async def test_the_answer_to_a_question_is_no_edit(start_agent, calc):
    agent = await start_agent(f"It should be:\n```python\n{ADD}```", intent="edit")
    result = await agent.prompt("@calc.py why is add wrong?")
    assert (result.exit_code, result.edits) == (0, [])


@pytest.mark.parametrize("options", [{"intent": "edit"}, {"model": SMALL}])
async def test_a_use_that_a_rename_missed_is_pointed_out(start_agent, sent, project, calc, options):
    user = project / "user.py"
    user.write_text("from calc import half\n\nprint(half(2))\nraise SystemExit(0)\n")
    replies = [block(each.read_text().replace("half", "third"), each.name) for each in (calc, user)]
    await (await start_agent(*replies, **options)).prompt("Rename half to third in calc.py and user.py")
    assert (
        "user.py:1 still uses `half`, which calc.py has renamed to `third`" in sent()
        and "half" not in user.read_text()
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a / 3", "a / 2"),
        ('    """A multiple."""\n', ""),
        ("    check(factor)", "    # Check.\n    check(factor)"),
    ],
)
async def test_a_small_models_changes_to_other_code_are_left_out(start_agent, notices, calc, fixed, old, new):
    agent = await start_agent(block(fixed.replace(old, new)), model=SMALL)
    heard = notices(agent)
    await agent.prompt("Fix add in calc.py")
    assert calc.read_text() == fixed and "not asked for" in heard[0]


async def test_a_misspelt_name_is_mended_and_nothing_else(start_agent, sent, calc):
    original = calc.read_text()
    right = original.replace("def add", "def addup")
    replies = block(original.replace("def add", "def add_up")), block(right.replace("a / 3", "a / 2"))
    await (await start_agent(*replies, model=SMALL)).prompt("Rename add to addup in calc.py")
    assert "the name must be `addup`" in sent() and calc.read_text() == right


@pytest.mark.parametrize("is_misplaced", [True, False])
async def test_a_method_outside_its_class_is_moved(start_agent, project, is_misplaced):
    box = "class Box:\n    def __init__(self):\n        self.items = []\n"
    load = "\n\ndef load():\n    box = Box()\n    return box\n"
    method = "\n    def size(self):\n        return len(self.items)\n"
    (project / "box.py").write_text(box + load)
    slips = [block(box + load + method, "box.py")] if is_misplaced else []
    agent = await start_agent(*slips, block(box + method + load, "box.py"), model=SMALL)
    result = await agent.prompt("Add a method size() to Box in box.py")
    assert (result.exit_code, (project / "box.py").read_text()) == (0, box + method + load)


async def test_a_name_in_prose_may_follow_the_languages_custom(start_agent, sent, calc):
    reply = block(f"{calc.read_text()}\n\nclass Cart:\n    def __init__(self):\n        pass\n")
    await (await start_agent(reply, model=SMALL)).prompt("Give calc.py a cart class with an init method")
    assert "class Cart" in calc.read_text() and "must be" not in sent()


@pytest.mark.parametrize(("wish", "is_told"), [("and export it", True), ("but do not export it", False)])
async def test_a_forgotten_export_is_pointed_out(start_agent, project, wish, is_told):
    old = "function one() {\n  return 1;\n}\n\nmodule.exports = { one };\n"
    (project / "a.js").write_text(old)
    added = f"{old}\nfunction two() {{\n  return 2;\n}}\n"
    exported = added.replace("{ one }", "{ one, two }")
    replies = [f"```js\n// filepath: a.js\n{code}```" for code in (added, exported)]
    result = await (await start_agent(*replies, model=SMALL)).prompt(f"Add two() to a.js, {wish}")
    assert (result.exit_code, (project / "a.js").read_text()) == (0, exported if is_told else added)


@pytest.mark.parametrize(
    ("prompt", "has_tools"),
    [
        ("Fix the binary search in search.py", False),
        ("search.py is wrong", False),
        ("Allow two retries", False),
        ("list() in search.py is wrong", False),
        ("Fix search.py and run it", True),
        ("Fix search.py. Commit the change.", True),
    ],
)
async def test_a_name_is_not_taken_for_a_command_or_a_question(start_agent, project, prompt, has_tools):
    (project / "search.py").write_text("MAX_RETRIES = 1\n")
    tools = []

    def reply(request):
        tools.extend(offered(request))
        return block("MAX_RETRIES = 2\n", "search.py")

    await (await start_agent(reply, model=SMALL)).prompt(prompt)
    assert bool(tools) == has_tools


@pytest.mark.parametrize("prompt", ["Fix add and half", "Fix add and all other bugs", "Fix the bugs"])
async def test_changes_that_the_request_covers_are_kept(start_agent, calc, fixed, prompt):
    both = fixed.replace("a / 3", "a / 2")
    await (await start_agent(block(both), model=SMALL)).prompt(f"{prompt} in calc.py")
    assert calc.read_text() == both


async def test_a_small_model_cannot_write_away_the_rest_of_a_file(start_agent, sent, calc, fixed):
    agent = await start_agent(call("write", path="calc.py", content=ADD), block(fixed), model=SMALL)
    assert (await agent.prompt("Fix add in calc.py")).exit_code == 0
    assert "lacks `scale`, `half`" in sent() and calc.read_text() == fixed


async def test_a_small_model_gets_tools_when_its_files_are_not_enough(start_agent, model, calc):
    agent = await start_agent("I need to see check.", "There is none.", "It passes.", model=SMALL)
    await agent.prompt("Fix scale")
    await agent.prompt("Run calc.py")
    first, second, third = map(offered, model.requests)
    assert first == [] and second == third and "bash" in second and "edit" not in second
    assert "unconfined" not in json.dumps(model.requests[2]["tools"])


@pytest.mark.parametrize(
    ("command", "stop_reason"), [("cat calc.py", "edit_refused"), ("echo 1 > new", "done")]
)
async def test_a_small_model_that_only_looked_has_not_fixed_it(start_agent, calc, command, stop_reason):
    agent = await start_agent(
        call("bash", command=command), "I have fixed it.", "Done.", model=SMALL, yes=True
    )
    assert (await agent.prompt("Run calc.py and fix it")).stop_reason == stop_reason


@pytest.mark.parametrize("intent", ["edit", "agent"])
async def test_a_small_model_is_told_nothing_that_it_does_not_need(start_agent, model, calc, fixed, intent):
    """One more sentence is enough to turn a 3B model's right answer into a wrong one."""
    await (await start_agent(block(fixed), model=SMALL, intent=intent)).prompt("@calc.py Fix add")
    system, _files, _prompt = (each["content"] for each in model.requests[0]["messages"])
    assert len(system.partition("Working directory")[0]) < 350 and system.endswith(")")


async def test_a_strong_model_is_asked_for_no_whole_files(start_agent, sent, calc):
    for name in ("claude-sonnet-4-5", "scripted"):
        await (await start_agent("Why?", intent="edit", model=name)).prompt("@calc.py fix")
    assert "write all of it" not in sent(0) and "write all of it" in sent(1)


async def test_files_named_without_an_at_sign_are_sent(start_agent, sent, project, calc):
    files = {
        "src/deep.js": "deep-text",
        ".env": "A=env-text",
        "out.js": "ignored-text",
        ".gitignore": "out.js",
    }
    files |= {"a/twin.py": "twin-text", "b/twin.py": "twin-text", "big.py": "big-text\n" * 9_000}
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    await (await start_agent("A.", yes=True)).prompt(
        "See `calc.py`, deep.js, twin.py, big.py, out.js and ./.env."
    )
    assert "a - b" in sent() and "deep-text" in sent() and sent().count("-text") == 1


@pytest.mark.parametrize(
    "text",
    [
        READ,
        f"```json\n{READ}\n```",
        f"I will read it first.\n\n```json\n{READ}\n```\nThen I can fix it.",
        f"<tool_call>\n{READ}\n</tool_call>",
        f"Reading. <tool_call>{READ}",
        f"[TOOL_CALLS] [{READ}]",
        '[TOOL_CALLS]read[ARGS]{"path": "calc.py"}',
        '{"type": "function", "function": {"name": "read", "arguments": "{\\"path\\": \\"calc.py\\"}"}}',
        "<tool_call>\n<function=read>\n<parameter=path>\ncalc.py\n</parameter>\n</function>\n</tool_call>",
        '<function_calls>\n<invoke name="read">\n<parameter name="path">calc.py</parameter>\n</invoke>',
        "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>calc.py</arg_value>\n</tool_call>",
    ],
)
async def test_a_call_written_as_text_is_run(start_agent, model, calc, text):
    result = await (await start_agent(text, "Seen.")).prompt("go")
    made, answer = model.requests[1]["messages"][-2:]
    assert json.loads(made["tool_calls"][0]["function"]["arguments"]) == {"path": "calc.py"}
    assert "a - b" in answer["content"] and (result.text, result.exit_code) == ("Seen.", 0)


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like this:\n```json\n{READ}\n```",
        f"For example:\n<tool_call>\n{READ}\n</tool_call>",
        f"It sent `<tool_call>{READ}</tool_call>` and stopped.",
        f"The server got:\n```\n<tool_call>\n{READ}\n</tool_call>\n```\nThat is the cause.",
        f"> {READ}",
        '{"name": "Ada", "arguments": {}}',
        '```json\n{"name": "read", "description": "Reads", "parameters": {}}\n```',
    ],
)
async def test_a_call_that_is_only_shown_is_the_answer(start_agent, text):
    result = await (await start_agent(text)).prompt("go")
    assert (result.text, result.exit_code) == (text, 0)


async def test_a_call_that_is_copied_from_a_file_is_not_run(start_agent, project):
    text = '<tool_call>\n{"name": "write", "arguments": {"path": "x", "content": "1"}}\n</tool_call>'
    (project / "log.txt").write_text(text)
    result = await (await start_agent(call("read", path="log.txt"), text)).prompt("go")
    assert result.text == text and not (project / "x").exists()


async def test_an_unclear_call_is_asked_about(start_agent, model, calc):
    result = await (await start_agent(f"The log has:\n```\n{READ}\n```", "That was all.")).prompt("go")
    assert result.exit_code == 0 and "Nothing was run" in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("failed", [f"<tool_call>{READ[:-5]}", call("read"), call("raed", path="calc.py")])
async def test_decoding_is_constrained_once_after_a_failed_call(start_agent, model, home, calc, failed):
    settings = f'[providers.box]\nbase_url = "{model.url}"\n[providers.box.models.m]\nschemas = true\n'
    (home / "settings.toml").write_text(settings)
    result = await (await start_agent(failed, READ, "Seen.", model="box/m", base_url=None)).prompt("go")
    assert ["response_format" in each for each in model.requests] == [False, True, False]
    assert '"const": "read"' in json.dumps(model.requests[1]["response_format"])
    assert result.exit_code == 0 and "a - b" in model.requests[2]["messages"][-1]["content"]


async def test_a_small_model_that_is_told_to_run_something_must_call(start_agent, model, home, calc):
    settings = f'[providers.box]\nbase_url = "{model.url}"\n[providers.box.models.m-3b]\nschemas = true\n'
    (home / "settings.toml").write_text(settings)
    await (await start_agent(READ, "Seen.", model="box/m-3b", base_url=None)).prompt("Run calc.py")
    assert ["response_format" in each for each in model.requests] == [True, False]


BAD_EDIT = call("edit", path="calc.py", edits=[{"old": "nowhere", "new": "x"}])


@pytest.mark.parametrize(
    ("replies", "stop_reason"),
    [
        ([f"<tool_call>{READ[:-5]}", "Done."], "stuck"),
        ([f"```json\n{READ[:-5]}\n```"] * 3, "stuck"),
        (["", Reply("", thinking="Hmm."), " \n"], "stuck"),
        (["", "Here it is."], "done"),
        ([BAD_EDIT, call("bash", command="true"), "Done."], "edit_refused"),
        ([BAD_EDIT, call("bash", command="echo >> calc.py"), "Done."], "done"),
        ([BAD_EDIT, block(ADD)], "done"),
        ([call("read", path="missing"), "There is none."], "done"),
        ([f"I have fixed it:\n```python\n{ADD}```", "Done."], "edit_refused"),
    ],
)
async def test_what_came_to_nothing_is_not_done(start_agent, model, calc, replies, stop_reason):
    result = await (await start_agent(*replies, yes=True)).prompt("fix it")
    assert (result.stop_reason, len(model.requests)) == (stop_reason, len(replies))


async def test_an_edit_that_was_only_shown_for_want_of_approval_is_not_done(start_agent, calc):
    result = await (await start_agent(f"### calc.py\n```python\n{ADD}```")).prompt("fix it")
    assert (result.exit_code, result.edits) == (3, [])


@pytest.mark.parametrize(
    "cycle",
    [[call("ls")], [call("read", path="missing"), call("ls")], [call("bash", command="echo $RANDOM$RANDOM")]],
)
async def test_going_in_circles_is_warned_of_and_then_stopped(start_agent, model, sent, cycle):
    result = await (await start_agent(*cycle * 60, yes=True)).prompt("go")
    assert result.stop_reason == "stuck" and len(model.requests) < 40 and "repeated" in sent()


async def test_polling_and_testing_between_edits_are_no_loops(start_agent, sent):
    polls = [call("bash", command="sleep 30", background=True), *[call("job", id=1)] * 40]
    rounds = [each for n in range(15) for each in (call("write", path="a", content=str(n)), call("ls"))]
    result = await (await start_agent(*polls, *rounds, "Done.", yes=True)).prompt("go")
    assert result.exit_code == 0 and "repeated" not in sent()
