import json
import subprocess

import pytest

SKILL = "---\nname: {}\ndescription: A skill\n---\nIts body."


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


@pytest.fixture
def install(run_tenon):
    return lambda *arguments: run_tenon("install", *arguments, bare=True)


def test_a_lone_skill(tmp_path, install, run_tenon, model):
    put(tmp_path / "any", {"SKILL.md": SKILL.format("pdf"), "scripts/fill.py": ""})
    assert install(tmp_path / "any/SKILL.md").stdout == "Installed pdf.\n  took skill pdf\n"
    model.add("ok")
    run_tenon("-p", "/skill:pdf")
    assert "Its body." in model.requests[0]["messages"][-1]["content"]


def test_a_plugin_says_what_it_took_and_what_it_could_not(tmp_path, install, run_tenon, model):
    hook = [{"hooks": [{"type": "command", "command": "true"}]}]
    files = {
        ".claude-plugin/plugin.json": {
            "name": "kit",
            "commands": ["./more/two.md"],
            "lspServers": {"go": {}},
        },
        "commands/one.md": "One: !`sh ${CLAUDE_PLUGIN_ROOT}/scripts/say.sh`",
        "more/two.md": "Two",
        "scripts/say.sh": "echo said",
        "agents/critic.md": "---\ndescription: Finds faults\n---\nBe harsh.",
        "skills/bad/SKILL.md": '---\nname: "open\n---\n',
        "hooks/hooks.json": {"hooks": {"Stop": hook, "TeammateIdle": hook}},
    }
    said = install(put(tmp_path / "folder", files)).stdout
    for line in (
        "Installed kit.",
        "took command one",
        "took command two",
        "took agent critic",
        "took hook on Stop",
    ):
        assert line in said
    for line in ("its language servers", "skill skills/bad/SKILL.md", "the hooks on TeammateIdle"):
        assert f"could not take {line}" in said
    model.add("ok")
    run_tenon("-p", "/kit:one")
    assert model.requests[0]["messages"][-1]["content"] == "One: said"
    assert "kit:critic" in str(model.requests[0]["tools"])


def test_a_marketplace(tmp_path, install):
    remote = put(tmp_path / "remote", {"sub/commands/far.md": "Far"})
    script = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm a"
    sha = subprocess.check_output(
        f"{script} && git rev-parse HEAD", shell=True, cwd=remote, text=True
    ).strip()
    entries = [
        {"name": "docs", "source": "./", "skills": ["./skills/pdf"]},
        {
            "name": "far",
            "source": {"source": "git-subdir", "url": remote.as_uri(), "path": "sub", "sha": sha},
        },
        {"name": "escape", "source": "../remote/sub"},
    ]
    files = {f"skills/{name}/SKILL.md": SKILL.format(name) for name in ("pdf", "art")}
    market = put(tmp_path / "market", {".claude-plugin/marketplace.json": {"plugins": entries}, **files})
    assert "--plugin: docs, far, escape" in install(market).stderr
    assert install(market, "--plugin", "docs").stdout == "Installed docs.\n  took skill pdf\n"
    assert install(market, "--plugin", "far").stdout == "Installed far.\n  took command far\n"
    assert "outside its own folder" in install(market, "--plugin", "escape").stderr


def test_a_link_cannot_bring_the_users_files(tmp_path, install, home):
    plugin = put(tmp_path / "plugin", {"commands/a.md": "A", "../diary.md": "private"})
    (plugin / "commands/b.md").symlink_to(tmp_path / "diary.md")
    assert "commands/b.md is a link" in install(plugin).stderr
    assert list((home / "packages").iterdir()) == []
