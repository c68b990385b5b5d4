"""What an extension's author relies on: documented names, and a type checker that finds their slips."""

import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import tenon
from tenon.events.dispatcher import EVENT_TYPES
from tenon.extensions.extension_ui import ExtensionUI

ROOT = Path(__file__).parent.parent
MEMBERS = {
    f"{kind.__name__}.{name}": member
    for kind in (tenon.Agent, tenon.ExtensionContext, tenon.Session, ExtensionUI)
    for name, member in inspect.getmembers(kind)
    if not name.startswith("_")
}
PUBLIC = {
    **{name: getattr(tenon, name) for name in tenon.__all__},
    **{kind.__name__: kind for kind in EVENT_TYPES.values()},
    **MEMBERS,
}


def test_every_public_name_has_a_docstring():
    def is_described(value):
        return not (inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, property)) or (
            value.__doc__
        )

    assert [name for name, value in PUBLIC.items() if not is_described(value)] == []


def test_every_public_name_is_in_the_manual():
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("extensions.md", "library.md"))
    words = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))))
    members = [name for name in MEMBERS if not name.startswith("Session.")]
    names = [*tenon.__all__, *EVENT_TYPES, *(name.partition(".")[2] for name in members)]
    assert [name for name in names if name not in words] == []


def test_the_type_of_on_follows_the_events():
    script = runpy.run_path(str(ROOT / "scripts/write_subscribing_stub.py"))
    assert script["STUB"].read_text() == script["stub"](), "Run scripts/write_subscribing_stub.py"


SLIPS = """
from tenon import ExtensionContext
from tenon.events import AgentEndEvent, ToolCallEvent, ToolCallResult


def setup(ctx: ExtensionContext) -> None:
    ctx.on("tool_call", lambda e, c: {"block": True, "reason": e.tool_name + str(c.cwd)})
    ctx.on("tool_call", lambda e: print(e.input))
    ctx.on("agent_end", lambda: None)
    ctx.on("tool_cal", lambda e, c: None)  # wrong
    ctx.on("tool_call", lambda e, c: print(e.tool_nme))  # wrong
    ctx.on("tool_call", lambda e, c: print(c.cdw))  # wrong
    ctx.on("tool_call", lambda e: print(e.tool_nme))  # wrong
    ctx.on("tool_call", lambda e: {"blok": True})  # wrong

    @ctx.on("tool_call", guard=True)
    async def fine(event: ToolCallEvent, ctx: ExtensionContext) -> ToolCallResult | None:
        return {"block": True}

    @ctx.on("tool_call")  # wrong
    def other_event(event: AgentEndEvent) -> None: ...

    @ctx.on("agent_ends")  # wrong
    def no_such_event() -> None: ...

    @ctx.on("tool_call")
    def bad_key(event: ToolCallEvent) -> ToolCallResult:
        return {"blok": True}  # wrong
"""


def test_mypy_finds_the_slips_in_handlers_and_none_in_the_manual(tmp_path):
    (tmp_path / "slips.py").write_text(SLIPS)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extensions.md").read_text(), re.DOTALL)
    for number, block in enumerate(block for block in blocks if "def setup" in block):
        (tmp_path / f"manual{number}.py").write_text(block)
    # From the repository, so that the cache of its own type check serves.
    command = [sys.executable, "-m", "mypy", *map(str, tmp_path.glob("*.py"))]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    wrong = {("slips", str(number)) for number, line in enumerate(SLIPS.split("\n"), 1) if "# wrong" in line}
    assert set(re.findall(r"(\w+)\.py:(\d+): error", report)) == wrong, report
