import re
import subprocess
import sys

from tenon.events.dispatcher import EVENT_TYPES
from tenon.extensions.resources import GUIDE
from tenon.testing import call

TEXT = GUIDE.read_text("utf-8")


def test_its_extension_passes_its_test(tmp_path, monkeypatch):
    extension, test = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
    (tmp_path / "deploy.py").write_text(extension)
    monkeypatch.chdir(tmp_path)
    exec(test, names := {})
    names["test_deploy"]()


def test_every_event_is_documented_and_typed():
    stub = GUIDE.with_name("subscribing.pyi").read_text()
    assert [name for name in EVENT_TYPES if f"`{name}`" not in TEXT or f'"{name}"' not in stub] == []


async def test_the_model_is_pointed_to_it_and_may_read_it(start_agent, model):
    def follow_pointer(request):
        return call("read", path=re.search(r"\S+guide\.md", request["messages"][0]["content"])[0])

    result = await (await start_agent(follow_pointer, "ok")).prompt("Write me an extension")
    assert result.stop_reason == "done"
    assert "register_tool" in model.requests[1]["messages"][-1]["content"]


def test_a_type_checker_catches_a_wrong_name_or_key(tmp_path, request):
    (tmp_path / "typed.py").write_text(
        "from tenon import ExtensionContext\n"
        "def setup(ctx: ExtensionContext) -> None:\n"
        "    ctx.on('tool_call', lambda event: {'block': True})\n"
        "    ctx.on('tool_cal', lambda event: None)\n"
        "    ctx.on('tool_call', lambda event: {'blok': True})\n"
    )
    cache = request.config.rootpath / ".mypy_cache"
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache, tmp_path / "typed.py"]
    report = subprocess.run(command, capture_output=True, text=True, cwd=request.config.rootpath).stdout
    assert set(re.findall(r"typed\.py:(\d+): error", report)) == {"4", "5"}
