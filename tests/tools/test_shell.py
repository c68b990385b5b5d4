import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from tenon.core.errors import TenonError


async def has_ended(pid_file):
    pid = pid_file.read_text().strip()
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        await asyncio.sleep(0.02)
    return False


async def test_output_is_verbatim_and_a_failure_gives_its_code(use):
    assert (await use("bash", command="printf ' a\\n\\n\\tb'")).content == " a\n\n\tb"
    result = await use("bash", command="echo out; echo err >&2; exit 3")
    assert (result.content, result.is_error) == ("out\nerr\n[Exit code 3]", True)
    assert result.details == {"exit_code": 3}
    assert (await use("bash", command="kill -9 $$")).details == {"exit_code": 137}


async def test_it_returns_when_the_shell_exits_and_ends_the_rest_on_close(use, folder, workspace):
    result = await use("bash", command="sleep 60 & echo $! > pid; echo started", timeout=20)
    assert (result.content, result.is_error) == ("started\n", False)
    os.kill(int((folder / "pid").read_text()), 0)
    await workspace.shell.aclose()
    assert await has_ended(folder / "pid")


@pytest.mark.parametrize("wrapper", ["", "timeout 60"])
async def test_a_timeout_kills_the_whole_pipeline(use, folder, workspace, wrapper):
    workspace.shell.keeps_jobs = False
    command = f"echo begun; {wrapper} sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 60' | cat"
    result = await use("bash", command=command, timeout=0.3)
    assert result.is_error and result.content.startswith("begun\n[Timed out after 0.3 s")
    assert await has_ended(folder / "pid")


async def test_it_streams_and_an_interrupt_kills_it(use, folder, updates):
    task = asyncio.create_task(use("bash", command="sleep 60 & echo $! > pid; echo begun; wait"))
    while not updates:
        await asyncio.sleep(0.01)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert set(updates) == {"begun\n"} and await has_ended(folder / "pid")


async def test_endless_output_is_bounded_in_memory_and_on_disk(workspace, monkeypatch):
    monkeypatch.setattr("tenon.workspace.shell.output.SPILL_BYTES", 2**20)
    tracemalloc.start()
    result = await workspace.shell.run_for_user("yes | head -c 50000000; echo end", None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_000_000 and len(result.output) < 33_000 and result.output.endswith("y\nend\n")
    [spill] = workspace.shell.spill_folder.iterdir()
    assert spill.stat().st_size == 2**20 and "The first 1,048,576 bytes" in result.output


async def test_long_output_keeps_both_ends_and_can_be_read_whole(use):
    lines = (await use("bash", command="seq 100000")).content.splitlines()
    [note] = [line for line in lines if not line.isdigit()]
    assert (lines[0], lines[-1]) == ("1", "100000")
    spill = note.rpartition("Full output: ")[2].removesuffix("]")
    assert Path(spill).read_text().split() == [str(n) for n in range(1, 100_001)]
    assert (await use("read", path=spill, offset=50_000, limit=1)).content.startswith("50000\n")


async def test_nothing_waits_for_an_editor_a_pager_or_input(use, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "sleep 60 #")
    script = """git init -q; git config user.name a; git config user.email a@b
    git config core.pager 'sleep 60'
    git commit -qm one --allow-empty; git commit -q --amend --allow-empty; git -p log --format=%s
    cat; cat & wait; (: < /dev/tty) 2>/dev/null || echo no terminal"""
    assert (await use("bash", command=script, timeout=20)).content == "one\nno terminal\n"


async def test_a_character_split_between_reads_stays_whole(workspace):
    pieces = []
    result = await workspace.shell.run_for_user(
        r"printf '\346\265'; sleep 0.05; printf '\213 \377'", on_output=pieces.append
    )
    assert result.output == "".join(pieces) == "测 \ufffd"


async def test_escape_codes_and_progress_bars_are_flattened(use):
    command = r"printf '\033[1;31mred\033[0m\033]0;title\007\r\n10%%\r100%%\n'"
    assert (await use("bash", command=command)).content == "red\n100%\n"


async def test_commands_that_cannot_start_are_errors(use, folder):
    for command, cause in [("echo \0", "null byte"), (" ", "empty")]:
        with pytest.raises(TenonError, match=cause):
            await use("bash", command=command)
    shutil.rmtree(folder)
    with pytest.raises(TenonError, match=r"working directory .* does not exist"):
        await use("bash", command="ls")


async def test_secrets_are_withheld_unless_passed(use, workspace, monkeypatch):
    withheld = [
        "TENON_API_KEY",
        "MY_PROVIDER",
        "GH_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "PGPASSWORD",
        "app_secret",
    ]
    kept = ["NPM_TOKEN", "TOKENIZERS_PARALLELISM", "KEYBOARD", "GIT_CONFIG_KEY_0", "SSH_AUTH_SOCK"]
    for name in withheld + kept:
        monkeypatch.setenv(name, "marked")
    workspace.hidden_variables = lambda: {"MY_PROVIDER"}
    workspace.settings.pass_env = ["NPM_*", "MY_PROVIDER"]
    assert set((await use("bash", command="env | grep =marked | cut -d= -f1")).content.split()) == set(kept)


@pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="Tenon is not in a virtual environment")
async def test_tenons_own_virtualenv_is_left_unless_the_user_activated_it(use, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:/usr/bin:/bin")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")
    assert (await use("bash", command="echo $PATH $VIRTUAL_ENV")).content == "/usr/bin:/bin\n"
    monkeypatch.delenv("UV_RUN_RECURSION_DEPTH")
    monkeypatch.setenv("VIRTUAL_ENV_PROMPT", "mine")
    assert (await use("bash", command="echo $VIRTUAL_ENV")).content == f"{sys.prefix}\n"


async def test_it_works_without_process_descriptors(use, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert (await use("bash", command="echo a; exit 2")).content == "a\n[Exit code 2]"


async def test_a_command_may_be_of_any_length_and_bash_judges_its_syntax(use):
    assert (await use("bash", command=f"wc -c <<E\n{'a' * 300_000}\nE")).content == "300001\n"
    assert "unexpected EOF" in (await use("bash", command='echo "open')).content


async def test_a_password_in_a_value_is_withheld(use, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:k3j4h5g6f7@db/app")
    monkeypatch.setenv("SITE_URL", "https://example.org/a")
    shown, note = (await use("bash", command="echo $DATABASE_URL $SITE_URL")).content.splitlines()
    assert shown == "https://example.org/a" and "DATABASE_URL" in note and "pass_env" in note


async def test_the_folder_and_exported_variables_carry_over(use, folder, monkeypatch):
    monkeypatch.setenv("GONE", "1")
    (folder / "sub").mkdir()
    odd = 'a "b" $c `d` \\E\n\x1b é'
    moved = await use(
        "bash", command=f"set -eux; cd sub; export A={shlex.quote(odd)}; B=1; unset GONE; false"
    )
    assert moved.content.endswith("+ false\n[Exit code 1]\n[The shell is now in sub]")
    await use("bash", command='printf %s "$A$B$GONE" > seen')
    assert (folder / "sub/seen").read_text() == odd
    assert (await use("bash", command="pwd", workdir=".")).content == f"{folder}\n"
    await use("bash", command="rm -r $PWD")
    assert (await use("bash", command="pwd")).content.startswith(f"{folder}\n")


async def test_a_command_that_kills_by_name_does_not_match_its_own_shell(use):
    assert (await use("bash", command="grep -c 'own shell' /proc/$$/cmdline; :")).content == "0\n"


async def test_a_remote_shell_gets_the_workspaces_commands(use, workspace):
    restore = workspace.shell.use_remote(lambda command, cwd: ["echo", "remote", command])
    assert (await use("bash", command="ls")).content == "remote ls\n"
    assert (await workspace.shell.run("echo a", for_model=True)).output == "remote echo a\n"
    assert (await workspace.shell.run("echo a")).output == "a\n"
    restore()
    assert (await use("bash", command="echo a")).content == "a\n"
