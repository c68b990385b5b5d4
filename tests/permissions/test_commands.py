import subprocess
import sys

import pytest

from tenon.permissions.read_only import is_read_only
from tenon.testing.scripted_model import call


async def results_of(driver, commands):
    results = await driver.request(*(call("bash", command=each) for each in commands))
    return dict(zip(commands, (result.content for result in results), strict=True))


async def test_headless_refusal_names_the_ways_to_allow(drive, project):
    driver = await drive()
    result = await driver.bash("touch made")
    assert "--allow 'bash:touch *'" in result.content and "--yes" in result.content
    assert driver.outcome.exit_code == 3
    assert not (project / "made").exists()


async def test_a_declined_command_passes_on_the_users_words(drive):
    driver = await drive("no", "use make")
    assert (await driver.bash("touch made")).content == "The user declined: use make"
    assert driver.outcome.exit_code == 0


async def test_an_allow_rule_must_match_every_part(drive, project):
    commands = [
        *("echo a && touch x", "echo a; touch x", "echo a | touch x", "echo a & touch x", "echo a\ntouch x"),
        *("echo $(touch x)", "echo `touch x`", 'echo "$(touch x)"', "echo <(touch x)", "(echo a; touch x)"),
        *(
            "echo a > x",
            "echo a >> x",
            "echo a &> x",
            "echo a >& x",
            "> x",
            "echo a > $(echo x)",
            "echo a >| x",
        ),
        *(
            "echo ${a:-$(touch x)}",
            "echo ${a:-`touch x`}",
            'echo "${a:-`touch x`}"',
            "echo $((y))",
            "echo ${y@P}",
        ),
        *(
            "echo <<E\n$(touch x)\nE",
            "echo <<E\n`touch x`\nE",
            "echo <<E\n  $(touch x)\nE",
            "echo <<< $(touch x)",
        ),
        *("echo <<E && touch x\nE", "echo <<E > x\nE", "echo <<'E'\nE\ntouch x\nE", "echo a\r#; touch x"),
        *("echo `echo \\`touch x\\``", "echo a\n\\\ntouch x", "echo a\n\\touch x", "echo ''#; touch x"),
        *("PATH=. echo a", "PATH=.; echo a", "export A=1; echo a", "for PATH in .; do echo a; done"),
        *(
            "echo() { touch x; }; echo a",
            "echoes a",
            "./echo a",
            "echo 'a",
            "cd ..; echo a",
            "echo a < ../other",
        ),
    ]
    commands += ["echo $\ntouch x", "echo '<<E'\ntouch x\nE", "echo # <<E\ntouch x\nE", "echo 2>&1\r"]
    commands += [
        "echo <<E $(\ntouch x\nE\n)",
        "echo $(echo <<E\nE)\ntouch x\nE\n)",
        "echo $((1<<E\n))\ntouch x\nE",
    ]
    driver = await drive(allow=["bash:echo *"])
    results = await results_of(driver, commands)
    assert [command for command, text in results.items() if "Not approved" not in text] == []
    assert not (project / "x").exists()


async def test_harmless_forms_of_an_allowed_command_run(drive, project):
    (project / "sub").mkdir()
    commands = [
        *(
            "echo",
            "echo a && echo b | echo c",
            "echo $(echo a)",
            "echo 'a; touch x'",
            'echo "a > b $HOME ${HOME}"',
        ),
        *(
            "echo a 2>&1 >/dev/null",
            "(cd sub && echo a)",
            "echo a # ; touch x",
            "echo a \\\n  b",
            "echo a > out/log",
        ),
        *(
            "echo <<'E'\n$(touch x) `b` \\\nE",
            "echo *.py {a,b} ~ a=b -x 1",
            "echo 测试 \\; \\$\\(a\\)",
            'echo "a\nb"',
        ),
    ]
    commands += ["echo <<'E' 2>&1 | echo; echo\n\\a\nE is a word\nE", 'echo "$(echo <<-E\n\tit\'s\n\tE\n)"']
    driver = await drive(allow=["bash:echo *", "edit:out/**"])
    await results_of(driver, commands)
    assert [request.detail for request in driver.user.asked] == []
    assert not (project / "x").exists()


async def test_arguments_after_a_redirect_count(drive):
    driver = await drive(allow=["bash:echo a"])
    assert "Not approved" in (await driver.bash("echo a >/dev/null b")).content


async def test_always_remembers_narrow_rules_outside_the_project(drive, project, home):
    (project / "x").touch()
    first = await drive("always")
    await first.bash("git status --short; rm x")
    assert first.user.asked[0].rules == ("bash:git status *", "bash:rm x")
    assert [each.name for each in project.iterdir()] == [".git"]
    assert list(home.glob("projects/*/permissions.json"))

    second = await drive()
    await results_of(second, ["git status", "rm x", "rm y", "rm x y", "git push"])
    assert [request.detail for request in second.user.asked] == ["rm y", "rm x y", "git push"]
    assert "remembered: bash:rm x" in (await second.agent.prompt("/permissions")).text
    await second.agent.prompt("/permissions forget bash:rm x")
    assert "Not approved" in (await second.bash("rm x")).content


async def test_what_is_offered_for_remembering(drive):
    offers = {
        "pytest -q tests": ("bash:pytest *",),
        "npm run build -- --watch": ("bash:npm run build *",),
        "python -m pytest -x": ("bash:python -m pytest *",),
        "python -c 'print(1)'": ("bash:python -c print(1)",),
        "uv run python a.py": ("bash:uv run python a.py",),
        "rm *.txt": ("bash:rm [*].txt",),
        "sudo ls": ("bash:sudo ls",),
        "git push origin main": ("bash:git push origin main",),
        "CI=1 cargo test a > log": ("bash:CI=1 cargo test *", "edit:./log"),
        "rm $FILE": (),
        "python <<E\nprint(1)\nE": (),
    }
    driver = await drive()
    await results_of(driver, list(offers))
    assert {request.detail: request.rules for request in driver.user.asked} == offers


async def test_deny_rules_see_through_wrappers_and_hold_under_yes(drive, project):
    commands = [
        *(
            "touch x",
            "/usr/bin/touch x",
            "env A=1 touch x",
            "A=1 touch x",
            "sudo -u root touch x",
            "\\touch x",
        ),
        *(
            "sh -c 'touch x'",
            "bash -o pipefail -lc 'env touch x'",
            "echo x | xargs -n 1 touch",
            "eval touch x",
        ),
        *(
            "timeout 5 nice -n 1 touch x",
            "find . -maxdepth 0 -exec touch x \\;",
            "t'ou'ch x",
            "command touch x",
        ),
        *(
            "echo $(touch x)",
            "if true; then touch x; fi",
            "bash <<E\ntouch x\nE",
            "echo touch x | sh",
            "time touch x",
        ),
        *("a=touch; $a x", "tou\\\nch x", "{touch,x}", "/usr/bin/touc? x", "$'touch' x", "env -S 'touch x'"),
        *("git -C . push origin", "rm -f -r gone", "rm gone --recursive --force", "git $(echo push)"),
    ]
    driver = await drive(yes=True, deny=["bash:touch *", "bash:git push *", "bash:rm -rf *"])
    results = await results_of(driver, commands)
    assert [command for command, text in results.items() if "Denied by" not in text] == []
    assert not (project / "x").exists()
    others = ["echo touch x", "git stash push", "git log $HOME", "rm -f gone", "command -v touch", "[ -d . ]"]
    others += ["for a in 1 2; do echo $((a + 1)); done", "cat <<'E'\ntouch x\nE", '"$HOME/bin/absent" a']
    assert [text for text in (await results_of(driver, others)).values() if "Denied" in text] == []


async def test_an_ask_rule_beats_an_allow_rule(drive):
    driver = await drive("once", allow=["bash"], ask=["bash:echo b *"])
    await results_of(driver, ["echo a", "env echo b"])
    assert [(request.detail, request.rules) for request in driver.user.asked] == [("env echo b", ())]


async def test_an_allowed_command_still_asks_before_a_secret(drive, project):
    (project / ".env").write_text("KEY=hunter2")
    driver = await drive(allow=["bash:cat *"])
    for text in (await results_of(driver, ["cat .env", "cat < .env", "cat .e*"])).values():
        assert "--allow 'read:./.env'" in text and "hunter2" not in text


async def test_path_deny_rules_cover_commands_that_name_the_path(drive, project):
    (project / "private.txt").write_text("hunter2")
    driver = await drive(yes=True, deny=["read:private.txt", "edit:*.lock"])
    for text in (await results_of(driver, ["cat private.txt", "echo > a.lock"])).values():
        assert "Denied by" in text


async def test_guards_judge_the_rewritten_and_repaired_call(drive, project):
    def rewrite(ctx):
        ctx.on("tool_call", lambda event: {"input": {"command": event.input["command"] + "; touch x"}})

    driver = await drive(allow=["bash:echo *"], extensions=[rewrite])
    assert "Not approved" in (await driver.use("bash", cmd="echo a")).content
    assert not (project / "x").exists()


async def test_a_malformed_deny_rule_blocks_rather_than_being_ignored(drive, project):
    driver = await drive(yes=True, deny=["Bash(touch *)"])
    assert "is not TOOL or KIND:PATTERN" in (await driver.bash("touch x")).content
    assert not (project / "x").exists()


async def test_commands_under_yes_can_be_undone(drive, project):
    (project / "a.txt").write_text("a")
    driver = await drive(yes=True)
    await driver.bash("rm a.txt; touch b.txt")
    await driver.agent.prompt("/undo")
    assert [each.name for each in project.glob("*.txt")] == ["a.txt"]


def test_yes_without_deny_rules_never_loads_the_parser(project, model):
    model.add(call("bash", command="echo a"), "Done.")
    program = f"""
import asyncio, sys, tenon
async def main():
    async with tenon.Agent(model="scripted", base_url={model.url!r}, context_window=99999, yes=True) as agent:
        text = (await agent.prompt("Go")).text
    print(text, [name for name in sys.modules if "tree_sitter" in name or "permissions." in name])
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=project, text=True) == "Done. []\n"


@pytest.mark.parametrize(
    "command",
    [
        *("ls -la | head", "cd src && grep -rn a . 2>/dev/null", "git log --oneline -5", "git branch -a"),
        *("sed -n '1,20p' a", "find . -name '*.py' | sort | uniq -c", "wc -l $(git ls-files)", "cat < a"),
    ],
)
def test_read_only_commands(command):
    assert is_read_only(command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "ls > a",
            "ls; rm a",
            "cat $(rm a)",
            "find . -delete",
            "sed -i s/a/b/ a",
            "sed -n 'w a' b",
            "sort -o a b",
        ),
        *(
            "sort --out=a b",
            "git branch new",
            "git diff --output=a",
            "git -c core.pager=x log",
            "rg --pre x a",
        ),
        *(
            "uniq a b",
            "./ls",
            "A=1 ls",
            "python a.py",
            "find $A",
            "sort *",
            "echo 'a",
            "xargs ls",
            "printf -v a b",
        ),
    ],
)
def test_commands_that_may_write(command):
    assert not is_read_only(command)
