import os
import re
import sys
from pathlib import Path

import pytest

from tenon import MergeRefused, merge

BEFORE = "def one():\n    return 1\n\n\ndef two(name):\n    greet(name)\n    return 2\n"
AFTER = BEFORE.replace("return 2", "return 22")
SNIPPET = "# ... existing code ...\ndef two(name):\n    greet(name)\n    return 22\n"
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -7 +7 @@\n-    return 2\n+    return 22\n"
SEARCH = "<<<<<<< SEARCH\n    return 2\n=======\n    return 22\n>>>>>>> REPLACE\n"
REPLY = f"Sure!\n\n### a.py\n```python\n{SNIPPET}```\n\n"
REPLY += "**lib/b.py**\n```python\nB = 1\n```\n\nRun:\n```bash\npytest\n```\n"


@pytest.fixture
def file(project):
    (project / "a.py").write_text(BEFORE)
    return project / "a.py"


@pytest.mark.parametrize(
    "edit",
    [
        SNIPPET,
        DIFF,
        DIFF.replace("a.py", "copy.py"),
        SEARCH,
        AFTER,
        f"Here you go:\n\n```python\n{SNIPPET}```\n\nThen:\n```sh\npytest\n```",
        REPLY,
        SNIPPET.replace("\n", "\r\n").encode("utf-8-sig"),
        SNIPPET.encode("utf-16"),
        SNIPPET.replace("    ", "\xa0" * 4).removesuffix("\n"),
    ],
)
def test_an_edit_for_one_file(apply, project, file, edit):
    code, out, _ = apply(edit, "a.py")
    assert (code, file.read_text()) == (0, AFTER)
    assert "+    return 22" in out and "\x1b" not in out and not (project / "lib").exists()


@pytest.mark.parametrize(
    "reply",
    [
        DIFF,
        f"commit {'a' * 40}\nAuthor: A\n\n    Fix\n\ndiff --git a/a.py b/a.py\n{DIFF}",
        f"# filepath: a.py\n{SNIPPET}",
        f"a.py\n{SEARCH}",
        f"```python:a.py\n{SNIPPET}```",
        f"```python\n# a.py\n{SNIPPET}```",
    ],
)
def test_an_edit_that_names_its_file(apply, file, reply):
    assert (apply(reply)[0], file.read_text()) == (0, AFTER)


def test_fences_in_a_documents_or_a_programs_own_text_are_not_a_reply(apply, project, file):
    document = "# Guide\n\n### a.py\n```python\nprint(1)\n```\n"
    program = '"""Use it so:\n\n```\nrun()\n```\n"""\n'
    assert apply(document, "guide.md")[0] == apply(program, "new.py")[0] == 0
    assert [(project / name).read_text() for name in ("guide.md", "new.py", "a.py")] == [
        document,
        program,
        BEFORE,
    ]


def test_a_whole_reply_lands_and_can_be_undone(run_tenon, project, file):
    done = run_tenon("apply", stdin=REPLY, bare=True)
    assert (done.returncode, file.read_text(), (project / "lib/b.py").read_text()) == (0, AFTER, "B = 1\n")
    assert "names no file: pytest" in done.stderr
    assert run_tenon("undo", bare=True).returncode == 0
    assert file.read_text() == BEFORE and not (project / "lib").exists()


def test_a_dry_run_writes_nothing(apply, project, file):
    code, out, _ = apply(REPLY, "--dry-run")
    assert code == 0 and "+B = 1" in out and file.read_text() == BEFORE and not (project / "lib").exists()


@pytest.mark.parametrize(
    ("edit", "arguments", "cause"),
    [
        ("", ["a.py"], "nothing to apply"),
        ("Just talk.", [], "names a file"),
        (SNIPPET, ["gone.py"], "no such file"),
        (SNIPPET, ["."], "folder"),
        (BEFORE, ["a.py"], "already reads"),
        (bytes(range(256)) * 9, ["a.py"], "binary"),
        (REPLY.partition("B = 1")[0], [], "cut off"),
        (REPLY + "### a.py\n```\n" + SEARCH.replace("return 2\n", "nowhere()\n") + "```", [], "nowhere"),
        (
            f"```python\n{SNIPPET}```\nOr:\n```python\n{SNIPPET.replace('22', '3')}```",
            ["a.py"],
            "alternatives",
        ),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(apply, project, file, edit, arguments, cause):
    code, out, err = apply(edit, *arguments)
    assert (code, out) == (1, "") and cause in err
    assert file.read_text() == BEFORE and sorted(os.listdir(project)) == [".git", "a.py"]


def test_the_path_policy_and_deny_rules_hold(apply, home, project, file):
    outside = project.parent / "out.txt"
    code, _, err = apply("x\n", "../out.txt")
    assert code == 3 and "--yes" in err and not outside.exists()
    assert apply("x\n", "../out.txt", "--allow", f"edit:{outside}")[0] == 0 and outside.exists()
    (home / "settings.toml").write_text('[permissions]\ndeny = ["edit:a.py"]\n')
    assert apply(SNIPPET, "a.py", "--yes")[0] == 1 and file.read_text() == BEFORE


def test_a_terminal_gets_colour_and_no_control_codes_of_the_edit(project, file):
    import pty
    import subprocess

    master, slave = pty.openpty()
    command = [os.path.join(os.path.dirname(sys.executable), "tenon"), "apply", "new.txt"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    text = "A line of ordinary text that turns round \u202e here and goes on\n"
    subprocess.run(command, cwd=project, input=text.encode(), stdout=slave, env=environment, check=True)
    shown = os.read(master, 4096)
    os.close(master)
    os.close(slave)
    assert b"\x1b[32m+A line" in shown and "\u202e".encode() not in shown


MANUAL = (Path(__file__).parents[2] / "docs/editing.md").read_text()


@pytest.mark.parametrize("number", range(3))
def test_the_manuals_examples(apply, project, number):
    shop = "TAX = 0.2\n\n\ndef total(items):\n    return sum(item.price for item in items)\n"
    (project / "shop.py").write_text(shop)
    assert apply(re.findall(r"(?s)````markdown\n(.*?)````", MANUAL)[number])[0] == 0
    assert (project / "shop.py").read_text() == shop.replace("item.price", "item.price * item.count")


@pytest.mark.parametrize("path", ["src/a.py", "/src/a.py", "@src/a.py"])
def test_a_path_from_the_root_finds_its_file_from_a_subfolder(apply, project, monkeypatch, path):
    (project / "src").mkdir()
    (project / "src/a.py").write_text(BEFORE)
    monkeypatch.chdir(project / "src")
    assert apply(f"### {path}\n```python\n{AFTER}```\n")[0] == 0
    assert [each.read_text() for each in project.rglob("a.py")] == [AFTER]


def test_a_comment_that_repeats_the_heading_stays_out_of_the_file(apply, file):
    assert apply(f"### a.py\n```python\n# a.py\n{AFTER}```\n")[0] == 0
    assert file.read_text() == AFTER


def test_a_patch_may_delete_a_file_and_add_it_again(apply, file):
    assert (
        apply("*** Begin Patch\n*** Delete File: a.py\n*** Add File: a.py\n+x = 1\n*** End Patch\n")[0] == 0
    )
    assert file.read_text() == "x = 1\n"


V4A = "*** Begin Patch\n*** Update File: a.py\n@@\n-    return 2\n+    return 22\n*** End Patch\n"
GIT_DIFF = (
    "diff --git a/a.py b/a.py\nindex 1a2b3c4..5d6e7f8 100644\n--- a/a.py\n+++ b/a.py\n"
    "@@ -1,2 +1,3 @@\n def one():\n+    pass\n     return 1\n"
    "@@ -5,3 +6,3 @@\n def two(name):\n-    greet(name)\n+    wave(name)\n     return 2\n"
    "diff --git a/b.py b/b.py\nnew file mode 100644\nindex 0000000..9a8b7c6\n--- /dev/null\n+++ b/b.py\n"
    "@@ -0,0 +1,2 @@\n+A = 1\n+B = 2\n"
)


@pytest.mark.parametrize("patch", [V4A, GIT_DIFF, DIFF.replace("@@ -7 +7 @@", "@@ -7,1 +7,1 @@")])
def test_a_patch_that_is_cut_off_is_not_half_applied(apply, project, file, patch):
    for cut in re.finditer(r"\n(?!\Z)", patch):
        between_hunks = patch.startswith(("@@ -5", "diff "), cut.end())
        if not between_hunks:
            assert apply(patch[: cut.end()])[0] == 1, patch[: cut.end()]
    assert file.read_text() == BEFORE and not (project / "b.py").exists()
    assert apply(patch)[0] == 0


@pytest.mark.parametrize(
    "whole",
    [
        "```\n" + V4A.replace("*** End Patch", "```"),
        DIFF.replace("-7 +7", "-5,7 +5,7"),
        f"```diff\n{DIFF.replace('-7 +7', '-5,7 +5,9')}```\n",
    ],
)
def test_a_whole_patch_may_be_sloppy(apply, file, whole):
    assert apply(whole, "a.py")[0] == 0 and file.read_text() == AFTER


def test_a_diff_deletes_only_the_text_that_it_quotes(apply, file):
    diff = "--- a/a.py\n+++ /dev/null\n@@ -1,7 +0,0 @@\n" + re.sub(r"(?m)^(?!\Z)", "-", BEFORE)
    file.write_text(AFTER)
    assert "present text" in apply(diff)[2] and file.exists()
    file.write_text(BEFORE, "utf-8-sig", newline="\r\n")
    assert apply(diff)[0] == 0 and not file.exists()


def test_an_edit_in_doubt_prints_its_options_and_takes_a_pick(apply, file):
    snippet = (
        "# ... existing code ...\ndef three(name):\n    greet(name)\n    return 3\n# ... existing code ...\n"
    )
    with pytest.raises(MergeRefused) as refusal:
        merge(BEFORE, snippet, "a.py")
    readings = refusal.value.readings
    code, _, errors = apply(snippet, "a.py")
    assert code == 1 and f"Option {len(readings)}" in errors and "--pick N" in errors
    assert apply(snippet, "a.py", "--pick", "4")[0] == 2
    assert file.read_text() == BEFORE
    code, _, errors = apply(snippet, "a.py", "--pick", str(len(readings)), "--explain")
    assert code == 0 and errors.startswith("a.py:\n")
    assert file.read_text() == readings[-1]
