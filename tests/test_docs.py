"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import tomllib
from pathlib import Path

import msgspec
import pytest

from tenon import Settings
from tenon.core.settings_file import load_settings
from tenon.frontends.rpc.rpc_server import COMMANDS
from tenon.testing import Harness, call

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def text(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text(page))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page))


def holds(whole, part):
    return all(holds(whole[key], part[key]) for key in part) if isinstance(part, dict) else whole == part


@pytest.mark.parametrize("code", blocks("docs/library.md", "python"))
def test_the_library_examples(code, project, monkeypatch):
    monkeypatch.chdir(project)
    exec(code, {})


@pytest.mark.parametrize("table", [each for page in PAGES for each in blocks(page, "toml")])
def test_the_settings_examples(table, home, project):
    (home / "settings.toml").write_text(table, "utf-8")
    settings = msgspec.to_builtins(load_settings(project, False, {}))
    assert holds(settings, tomllib.loads(table))


def test_every_setting_and_rpc_command_is_documented():
    assert [name for name in Settings.__struct_fields__ if f"`{name}" not in text("docs/settings.md")] == []
    assert [name for name in COMMANDS if f"`{name}`" not in text("docs/library.md")] == []


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readmes_extension(page):
    exec(blocks(page, "python")[0], names := {})
    replies = [[call("todos"), call("write", path="uv.lock", content="x")], "ok"]
    with Harness(names["setup"], replies=replies, files={"a.py": "# TODO tidy\n"}) as tenon:
        tenon.prompt("go")
        found, refused = (each["content"] for each in tenon.model.requests[1]["messages"][-2:])
        assert "TODO tidy" in found and not (tenon.cwd / "uv.lock").exists(), refused


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for target, anchor in links(page):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.+)", text(linked))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles]


@pytest.mark.parametrize(("index", "folder"), [("README.md", "docs"), ("architecture.md", "docs/internals")])
def test_no_page_is_left_out_of_its_index(index, folder):
    listed = {Path("docs", target) for target, _ in links(f"docs/{index}")}
    pages = {page.relative_to(ROOT) for page in (ROOT / folder).glob("*.md")}
    assert pages - listed <= {Path("docs/README.md")}


async def test_the_tutorial(start_agent, tmp_path):
    _, make_project, make_extension = blocks("docs/tutorial.md", "sh")
    request, answer = blocks("docs/tutorial.md", "text")
    old, new = (line[1:] for line in blocks("docs/tutorial.md", "diff")[0].splitlines())
    subprocess.run(["bash", "-ec", make_project], cwd=tmp_path, check=True)
    cart = tmp_path / "shop/cart.py"
    agent = await start_agent(call("edit", path="cart.py", old=old, new=new), "Fixed.", cwd=cart.parent)
    await agent.prompt(request)
    assert f"+{new}" in (await agent.prompt("/diff")).text
    for command, line in (("/undo", old), ("/redo", new)):
        await agent.prompt(command)
        assert line in cart.read_text()
    subprocess.run(["bash", "-ec", make_extension], check=True)
    await agent.prompt("/reload")
    assert (await agent.prompt("/lines cart.py")).text == answer.strip()
