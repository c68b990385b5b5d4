import pytest

from tenon.mapper.merge import merge
from tenon.mapper.patches import FilePatch, split_patch
from tenon.mapper.refusal import MergeRefused

TWINS = "def a():\n    return 1\n\ndef b():\n    return 1\n"


def v4a(body):
    return f"*** Begin Patch\n*** Update File: a.py\n{body}*** End Patch\n"


def test_splits_a_v4a_patch():
    patch = (
        "*** Begin Patch\n*** Add File: new.py\n+a\n+\n+b\n*** Delete File: old.py\n"
        "*** Update File: x.py\n*** Move to: y.py\n-a\n+b\n*** Update File: p.py\n*** Move to: q.py\n"
        "*** End Patch"
    )
    assert split_patch(patch) == [
        FilePatch("new.py", "add", "a\n\nb\n"),
        FilePatch("old.py", "delete"),
        FilePatch("x.py", "update", "@@\n-a\n+b\n", "y.py"),
        FilePatch("p.py", "update", "", "q.py"),
    ]


def test_splits_a_git_diff():
    diff = (
        "diff --git a/new.py b/new.py\nnew file mode 100644\n--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+a\n"
        "diff --git a/old.py b/old.py\ndeleted file mode 100644\n--- a/old.py\n+++ /dev/null\n"
        "@@ -1 +0,0 @@\n-a\n"
        "diff --git a/x y.py b/z.py\nsimilarity index 100%\nrename from x y.py\nrename to z.py\n"
        'diff --git "a/\\303\\251" "b/\\303\\251"\n--- "a/\\303\\251"\n+++ "b/\\303\\251"\n'
        "@@ -1 +1 @@\n--- a\n+++ b\n"
    )
    assert split_patch(diff) == [
        FilePatch("new.py", "add", "a\n"),
        FilePatch("old.py", "delete", removed="a\n"),
        FilePatch("x y.py", "update", "", "z.py"),
        FilePatch("é", "update", "@@ -1 +1 @@\n--- a\n+++ b\n"),
    ]


@pytest.mark.parametrize("text", ["", "a = 1\n", "---\ntitle: x\n---\n", "Like so:\n\n--- a\n+++ b\n@@\n"])
def test_other_text_is_no_patch(text):
    assert split_patch(text) == []


@pytest.mark.parametrize(
    "edit",
    [
        v4a("@@ def b():\n-    return 1\n+    return 2\n"),
        v4a("def b():\n-    return 1\n+    return 2\n"),
        v4a("@@\n-    return 1\n+    return 2\n*** End of File\n"),
        v4a("@@\n def b():\n@@\n-  return 1\n+  return 2\n"),
        "--- a.py\n+++ a.py\n@@ -5 +5 @@\n-    return 1\n+    return 2\n",
        "--- a.py\n+++ a.py\n@@ -90,2 +90,7 @@\n def b():\n-    return 1\n+    return 2\n",
        "@@ ... @@\n\n def b():\n-\treturn 1\n+\treturn 2\n",
    ],
)
def test_places_a_hunk(edit):
    assert merge(TWINS, edit, "a.py") == TWINS[:-2] + "2\n"


def test_hunks_may_come_in_any_order():
    edit = v4a("@@\n-def b():\n+def d():\n@@\n-def a():\n+def c():\n")
    assert merge(TWINS, edit) == TWINS.replace("a()", "c()").replace("b()", "d()")


def test_follows_notes_on_the_final_newline():
    assert merge("a", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n") == "b\n"
    assert merge("a\n", "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n") == "b"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (v4a("@@\n-    return 1\n+    return 2\n"), "Candidate lines: 2, 5"),
        (v4a("@@\n-def x():\n+def y():\n@@\n-def z():\n+def w():\n"), r"(?s)def x.*def z"),
        (v4a("@@\n-def a():\n+def x():\n@@\n-def a():\n+def y():\n"), "same lines"),
        (v4a("@@\n-def a():\n+def x():\n*** Update File: b.py\n@@\n-a\n"), "several files"),
        ("*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch\n", "already exists"),
        ("*** Begin Patch\n*** Add File: a.py\nx\n*** End Patch\n", "must start with"),
        ("*** Begin Patch\n*** Delete File: a.py\n*** End Patch\n", "deletes the file"),
    ],
)
def test_refuses(edit, message):
    with pytest.raises(MergeRefused, match=message):
        merge(TWINS, edit, "a.py")
