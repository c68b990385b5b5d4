"""What a start and a small job cost, with default settings: `python benchmarks/startup.py [RUNS]` (Linux).

Each figure is a median, after one run to warm the caches. The cases take turns, so that noise hits all alike.
"""

import asyncio
import json
import sys
from functools import partial
from statistics import median
from time import process_time

from harness import PYTHON, TENON, converse, functions, make_project, print_table, run, scratch, snippet

from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import NoticeEvent
from tenon.testing.scripted_model import call

EXTENSION = '''
def setup(ctx):
    @ctx.register_tool
    def tool_NUMBER(path: str, depth: int = 1) -> str:
        """Look at a file."""
        return path

    @ctx.register_command("/command-NUMBER", description="Say hello")
    def hello(cmd, args):
        return "Hello"

    @ctx.on("tool_call")
    def guard(event):
        return None
'''
SKILL = "---\nname: skill-NUMBER\ndescription: Use this for jobs of kind NUMBER.\n---\n\nDo the job.\n"


def numbered(name, text, count):
    return {name.format(n): text.replace("NUMBER", str(n)) for n in range(count)}


def other_agents_files():
    body = "".join(f"## Part {n}\n\nDo step {n} of NUMBER with `care`.\n\n" for n in range(20))
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": "true"}]}
    deny = ["Read(./.env)", "Read(./secrets/**)", "Bash(git push:*)"]
    return {
        "CLAUDE.md": body,
        ".claude/settings.json": json.dumps(
            {"permissions": {"deny": deny}, "hooks": {"PostToolUse": [hook]}}
        ),
        **numbered(".claude/skills/skill-{}/SKILL.md", SKILL + body, 30),
        **numbered(".claude/commands/c{}.md", f"---\ndescription: A command\n---\n{body}", 30),
        **numbered(".claude/agents/a{}.md", f"---\ntools: Read, Grep\nmodel: opus\n---\n{body}", 10),
        **numbered(".claude/rules/r{}.md", body, 3),
        **numbered(".cursor/rules/r{}.mdc", f"---\nglobs: src/NUMBER/*.ts\n---\n{body}", 25),
    }


def start_cases(folder):
    plain = make_project(folder / "plain", {})
    yield "`python -c pass`", partial(run, [PYTHON, "-c", "pass"], plain)
    yield "`python -c 'import asyncio'`", partial(run, [PYTHON, "-c", "import asyncio"], plain)
    for option in ("--version", "--help"):
        yield f"`tenon {option}`", partial(run, [TENON, option], plain)
    for through in ("-p", "json", "rpc", "library"):
        yield f"One reply, through {through}", partial(converse, plain, through=through)
    set_ups = {
        "settings.toml": {".tenon/settings.toml": "max_time = 600\n"},
        "AGENTS.md": {"AGENTS.md": "Run the tests before you finish.\n" * 100},
        **{f"{n} skills": numbered(".tenon/skills/skill-{}/SKILL.md", SKILL, n) for n in (20, 200)},
        "100 files for other agents": other_agents_files(),
        **{f"{n} extensions": numbered(".tenon/extensions/e{}.py", EXTENSION, n) for n in (50, 500)},
    }
    for name, files in set_ups.items():
        yield f"-p, with {name}", partial(converse, make_project(folder / name, files), (), "--trust")


def job_cases(folder):
    source = functions(100)
    project = make_project(folder / "jobs", {"app.py": source})

    def edited(work):
        (project / "app.py").write_text(source)
        done = work()
        assert "assert value" in (project / "app.py").read_text()
        return done

    def undo():
        apply()
        done = run([TENON, "undo"], project)
        assert (project / "app.py").read_text() == source
        return done

    cat = call("bash", command="cat note.txt; echo $TENON_SANDBOX")
    yield "-p, one sandboxed command", partial(converse, project, [cat], expect="plain text\n1")
    read, line = call("read", path="app.py"), "def function_50(value):\n"
    exact = call("edit", path="app.py", edits=[{"old": line, "new": line + "    assert value\n"}])
    edits = {"an exact edit": exact, "a snippet": call("edit", path="app.py", snippet=snippet(50))}
    for name, edit in edits.items():
        yield f"-p, read and {name}", partial(edited, partial(converse, project, [read, edit]))
    block = f"```python\n# filepath: app.py\n{snippet(50)}```\n"
    yield "-p, read and a code block", partial(edited, partial(converse, project, [read], last=block))
    apply = partial(edited, partial(run, [TENON, "apply", "app.py"], project, snippet(50)))
    yield "`tenon apply`", apply
    yield "`tenon undo`", undo


def medians(cases, runs):
    turns = [[case() for case in cases.values()] for _ in range(runs + 1)][1:]
    for name, done in zip(cases, zip(*turns, strict=True), strict=True):
        first = median(each.requests[0] for each in done) if done[0].requests else ""
        rest = (median(getattr(each, figure) for each in done) for figure in ("wall", "cpu", "peak_mib"))
        yield name, first, *rest


async def unhandled_event_ns(count=1_000_000):
    events, began = Dispatcher(), process_time()
    for _ in range(count):
        await events.emit(NoticeEvent("Hello", "info"))
    return (process_time() - began) / count * 1e9


if __name__ == "__main__":
    with scratch() as folder:
        cases = dict([*start_cases(folder), *job_cases(folder)])
        heads = ["", "First request, ms", "Exit, ms", "CPU, ms", "Peak, MiB"]
        print_table(heads, medians(cases, int(sys.argv[1]) if sys.argv[1:] else 9))
    print(f"An event that nobody handles, made and sent: {asyncio.run(unhandled_event_ns()):.0f} ns")
