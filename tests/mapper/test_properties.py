import contextlib
import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.mapper.checks import check_merge
from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.replace import replace

MARKER = "// ... existing code ..."
PIECES = (
    "|}|{|)|...|else:|try {|} catch (e) {|def f(self):|class A:|return x|@a|import a|case 1:|x = 1|x = 2"
    '|<a>|</a>|# removed f|// note|# A|- a|+ b|é\x0c|f() { ... }|"""|#if A|@@|@@ -1 +1 @@|--- a|+++ b'
    "|*** Update File: a|*** End of File|<<<<<<< SEARCH|=======|>>>>>>> REPLACE|```|\ufeff|\x00|\ud800"
    f"|{MARKER}|{MARKER}|{MARKER}"
).split("|")
endings = st.sampled_from(["\n", "\n", "\r\n"])
line = st.tuples(
    st.sampled_from(["", "", "  ", "    ", "\t", "+", "-", " "]), st.sampled_from(PIECES), endings
)
texts = st.lists(line.map("".join), max_size=12).map("".join)
paths = st.sampled_from(
    ["", "a.py", "a.tsx", "a.md", "a.json", "a.yml", "a.c", "a.html", "a.toml", "Makefile"]
)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=250)


@quick
@given(texts, texts, paths)
def test_any_edit_is_merged_or_refused(original, edit, path):
    try:
        assert isinstance(merge(original, edit, path), str)
    except MergeRefused as refusal:
        assert refusal.__cause__ is None  # it is no internal error
        assert len(set(refusal.readings)) == len(refusal.readings) <= 3
        for reading in refusal.readings:
            check_merge(original, reading, path)
    with contextlib.suppress(MergeRefused):
        assert replace(original, [(edit[:12], edit[12:])], path) != original


@st.composite
def changes(draw):
    """A file's lines with their endings and odd spacing, and a run of them to replace."""
    tails = draw(st.lists(st.tuples(st.sampled_from(["", " ", "\t"]), endings), min_size=8, max_size=20))
    lines = [f"step_{chr(97 + number) * 3}(){space}{ending}" for number, (space, ending) in enumerate(tails)]
    start = draw(st.integers(2, len(lines) - 4))
    return (
        lines,
        start,
        start + draw(st.integers(0, 2)),
        draw(st.sampled_from([["fresh()"], ["one()", "two()"]])),
    )


@quick
@given(changes(), st.sampled_from(["snippet", "diff", "block"]))
def test_lines_outside_the_hunk_keep_every_byte(change, form):
    lines, start, stop, added = change
    old = [line.strip() for line in lines[start - 1 : stop + 1]]
    new = [old[0], *added, old[-1]]
    edit = {
        "snippet": [MARKER, *new, MARKER],
        "diff": difflib.unified_diff(old, new, "a", "a", lineterm=""),
        "block": ["<<<<<<< SEARCH", *old, "=======", *new, ">>>>>>> REPLACE"],
    }[form]
    merged = merge("".join(lines), "\n".join(edit), "a.py").splitlines(keepends=True)
    assert merged[:start] == lines[:start]
    assert [line.strip() for line in merged[start : start + len(added)]] == added
    assert merged[start + len(added) :] == lines[stop:]
