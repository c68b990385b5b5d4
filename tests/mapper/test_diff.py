import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.mapper.diff import hunks, merge_three, revert_hunks, unified_diff

texts = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "d\x0c\n", "e"]), max_size=30).map("".join)
NUMBERS = "".join(f"{number}\n" for number in range(30))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(texts, texts)
def test_reverting_every_hunk_gives_the_old_text(old, new):
    assert revert_hunks(old, new, hunks(old, new, context=1)) == old
    assert merge_three(old, old, new) == merge_three(old, new, old) == merge_three(old, new, new) == new


@pytest.mark.skipif(not shutil.which("git"), reason="git judges the format")
@settings(derandomize=True, max_examples=30, deadline=None)
@given(old=texts, new=texts)
def test_git_applies_the_diff(tmp_path_factory, old, new):
    file = tmp_path_factory.mktemp("diff") / "f"
    file.write_bytes(old.encode())
    if diff := unified_diff(old, new, "f"):
        subprocess.run(["git", "apply"], input=diff.encode(), cwd=file.parent, check=True)
    assert file.read_bytes() == new.encode()


def test_a_new_file_comes_from_nowhere():
    assert unified_diff(None, "x\n", "a.py") == "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x\n"


def test_one_hunk_is_reverted_and_the_other_stays():
    new = NUMBERS.replace("\n2\n", "\ntwo\nand more\n").replace("25\n", "")
    first, second = hunks(NUMBERS, new)
    assert revert_hunks(NUMBERS, new, [first]) == NUMBERS.replace("25\n", "")
    assert revert_hunks(NUMBERS, new, [second]) == NUMBERS.replace("\n2\n", "\ntwo\nand more\n")


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"),
        ("a\nb\nC\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n"),
        ("a\nX\nc\n", "a\nY\nc\n", None),
        ("a\nc\n", "a\nY\nc\n", None),
        ("a\nX\nb\nc\n", "a\nY\nb\nc\n", None),
        ("a\nb\nc", "a\nb\nc\nd\n", None),
    ],
)
def test_three_way_merge(ours, theirs, merged):
    assert merge_three("a\nb\nc\n", ours, theirs) == merge_three("a\nb\nc\n", theirs, ours) == merged


def test_a_long_repetitive_file_gets_a_small_diff():
    old = "x\ny\n" * 20_000
    assert [hunk.text.count("\n+") for hunk in hunks(old, f"first\n{old}last\n")] == [1, 1]
