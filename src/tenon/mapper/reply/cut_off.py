"""Whether a patch with no fence around it has lost its end, as a paste or a download may."""

import re

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_BY_A_PROGRAM = re.compile(r"(?m)^(?:index [0-9a-f]+\.\.[0-9a-f]+|--- .*\t\S)")
_ENDS_IN_HEADER = re.compile(
    r"(?m)^(?:diff --git .*(?:\n(?:new|deleted) file mode .*)?"
    r"(?:\nindex (?!0+\.\.e69de29|e69de29).*)?(?:\n--- .*)?"
    r"|--- .*\n\+\+\+ .*(?:\n@.*)?|@@.*)\s*\Z"
)  # e69de29 is git's name for an empty file, which has no hunk


def why_cut_off(text: str) -> str | None:
    if re.match(r"\s*(?:apply_patch.*\n)?\*\*\* Begin Patch", text):
        if not re.search(r"(?m)^\*\*\* End Patch", text.rpartition("\n*** Begin Patch")[2]):
            return "The patch is cut off: it has no '*** End Patch' line."
    elif re.match(r"\s*(?:diff -|Index: |--- .*\n\+\+\+ |@@ -\d)", text):
        if _ENDS_IN_HEADER.search(text):
            return "The diff is cut off: it ends in a header."
        if _last_hunk_is_cut(text):
            return (
                "The diff is cut off: its last hunk has fewer lines than its header counts. "
                "If it is whole, put a code fence around it."
            )
    return None


def _last_hunk_is_cut(text: str) -> bool:
    """Models miscount, so a short hunk is suspect only if counts are reliable or it stops in mid-change."""
    hunks = [hunk.removesuffix("\n").split("\n") for hunk in re.split(r"(?m)^(?=@@)", text)[1:]]
    if not hunks or not all(_HUNK.match(hunk[0]) for hunk in hunks):
        return False
    *earlier, (old, new) = map(_lines_missing, hunks)
    if min(old, new) < 0 or old == new == 0:
        return False
    if _BY_A_PROGRAM.search(text) or set(earlier) == {(0, 0)}:
        return True
    return hunks[-1][-1].startswith(("+", "-")) and (old != new or not text.endswith("\n"))


def _lines_missing(hunk: list[str]) -> tuple[int, int]:
    """On the old side and on the new."""
    header = _HUNK.match(hunk[0])
    assert header
    old, new = (int(count[:9]) for count in header.groups("1"))
    for line in hunk[1:]:
        if old == new == 0 and (not line or line.startswith(("diff ", "--- ", "Index: "))):
            break
        if not line.startswith("\\"):
            old, new = old - (line[:1] != "+"), new - (line[:1] != "-")
    return old, new
