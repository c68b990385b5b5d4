"""The rules of certainty: cases that break them, and a property stated without the mapper's terms."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon import MergeRefused, merge

M = "// ... existing code ...\n"
FILE = """\
import { fetchUser } from "./users";
import { clamp } from "./numbers";

function load(id) {
  // The cache may be stale.
  const user = fetchUser(id);
  audit.record("load", id);
  return user;
}

function width(box) {
  return clamp(box.width);
}

export function reset(store) {
  store.clear();
}

function draw(box) {
  canvas.fill(width(box));
  canvas.flush();
}

export default draw;
"""
WIDTH = "function width(box) {\n  return clamp(box.width);\n}\n\n"
RESET = "export function reset(store) {\n  store.clear();\n}\n\n"
HEIGHT = "function height(box) {\n  return clamp(box.width);\n}\n"
AUDIT = '  audit.record("load", id);\n'
COMMENT = "  // The cache may be stale.\n"
PAGE = "export default function Page() {\n  return draw();\n}\n"

# A snippet, what the refusal says, and the replacements that make each of two readings which must be offered.
DOUBTS = {
    "a statement may be redone": (
        f'{M}  const user = fetchUser(id);\n  tracker.send(audit, "load", record);\n{M}',
        "replace|lines up",
        [
            {AUDIT: new + '  tracker.send(audit, "load", record);\n' + old}
            for new, old in [("", AUDIT), ("", "")]
        ],
    ),
    "a sibling or a rewrite": (
        f"{M}{HEIGHT}{M}",
        "Nothing in this hunk",
        [{WIDTH: f"{WIDTH}{HEIGHT}\n"}],
    ),
    "a used name loses its definition": (
        f"{M}  return user;\n}}\n\nexport function reset(store) {{\n{M}",
        "still use `width`|changes nothing",
        [{WIDTH: ""}],
    ),
    "an uncalled definition is left out": (
        f"{M}  return clamp(box.width) + 1;\n}}\n\nfunction draw(box) {{\n{M}",
        "without a marker",
        [{"width);": "width) + 1;"}, {"width);": "width) + 1;", RESET: ""}],
    ),
    "a comment is left out": (
        f"{M}function load(id) {{\n  const user = fetchUser(id);\n  check(user);\n{AUDIT}{M}",
        "leaves out lines",
        [{AUDIT: "  check(user);\n" + AUDIT}, {AUDIT: "  check(user);\n" + AUDIT, COMMENT: ""}],
    ),
    "only some lines of a block are shown": (
        f"{M}function draw(box) {{\n  canvas.flush(true);\n  {M}}}\n{M}",
        "without a marker",
        [{"flush()": "flush(true)"}],
    ),
    "a comment may be a marker": (
        f"{M}  store.clear();\n  store.save();\n}}\n\n// then the drawing code\n",
        "may be a marker|without a marker",
        [{"clear();\n": "clear();\n  store.save();\n"}],
    ),
    "a second default export": (
        f"{M}  canvas.flush();\n}}\n\n{PAGE}{M}",
        "as well as|lines up",
        [{"export default draw;\n": PAGE}],
    ),
    "a name is imported twice": (
        f'import {{ clamp, round }} from "./maths";\nimport {{ fetchUser }} from "./users";\n{M}',
        "as well as",
        [
            {
                'import { clamp } from "./numbers";\n': "",
                "import { f": 'import { clamp, round } from "./maths";\nimport { f',
            }
        ],
    ),
    "idle hunks around a marker": (
        f"{M}function load(id, force) {{\n{M}  return clamp(box.width);\n}}\n{M}function draw(box) {{\n{M}",
        "changes nothing",
        [{"load(id)": "load(id, force)"}, {"load(id)": "load(id, force)", RESET: ""}],
    ),
}


def without_blanks(text):
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("name", DOUBTS)
def test_doubts(name):
    snippet, message, readings = DOUBTS[name]
    with pytest.raises(MergeRefused, match=message) as refusal:
        merge(FILE, snippet, "a.js")
    for changes in readings:
        expected = FILE
        for old, new in changes.items():
            expected = expected.replace(old, new)
        assert without_blanks(expected) in map(without_blanks, refusal.value.readings)


@pytest.mark.parametrize(
    ("path", "above", "old", "new", "below"),
    [
        (
            "a.go",
            "func f() {\n\terr := open()\n\tif err != nil {\n\t\treturn err\n\t}\n\tdefer db.Close()\n",
            "\terr = migrate(db)\n\tif err != nil {\n\t\treturn err\n\t}\n",
            "\terr = ping(timeout)\n\tif err != nil {\n\t\treturn err\n\t}\n",
            "\treturn nil\n}\n",
        ),
        (
            "a.py",
            'if command == "count":\n    print(len(rows))\n',
            'elif command == "last":\n    show(rows[-1:])\n',
            'elif command == "first":\n    show(rows[:1])\n',
            "else:\n    fail(command)\n",
        ),
        (
            "a.jsx",
            "const form = (\n  <form>\n    <h2>{title}</h2>\n",
            '    <Field\n      label="Name"\n      value={user.name}\n      onChange={update}\n    />\n',
            '    <Field\n      label="Email"\n      value={user.email}\n      onChange={update}\n    />\n',
            "  </form>\n);\n",
        ),
    ],
)
def test_a_block_like_the_next_one_is_never_silently_put_in_its_place(path, above, old, new, below):
    snippet = M + above.splitlines(keepends=True)[-1] + new + M
    with pytest.raises(MergeRefused) as refusal:
        merge(above + old + below, snippet, path)
    assert {above + new + below, above + new + old + below} <= set(refusal.value.readings)


@pytest.mark.parametrize(
    ("old", "short"),
    [
        ('    """Send it.\n\n    It may block.\n    """\n', '    """Send it."""\n'),
        ("    check(url)\n    sign(url)\n", "    pass  # unchanged\n"),
        ("    check(url)\n    sign(url)\n", "    # check and sign\n"),
    ],
)
def test_old_lines_do_not_silently_give_way_to_their_abbreviation(old, short):
    header = "def send(url):\n"
    with pytest.raises(MergeRefused) as refusal:
        merge(f"{header}{old}    post(url)\n", f"{header}{short}    post(url)\n    wait()\n{M}", "a.py")
    assert f"{header}{old}    post(url)\n    wait()\n" in refusal.value.readings


def test_a_short_text_without_markers_may_be_the_whole_file_or_a_part():
    original = "-- Add a column\nALTER TABLE loan ADD COLUMN renewed BOOLEAN;\n"
    text = "-- Add a column\nALTER TABLE loan ADD COLUMN fine NUMERIC;\n"
    with pytest.raises(MergeRefused) as refusal:
        merge(original, text, "a.sql")
    assert text in refusal.value.readings
    assert any("renewed" in reading and "fine" in reading for reading in refusal.value.readings)


def test_a_copy_of_a_quoted_function_under_a_new_name_is_a_sibling():
    assert merge(FILE, f"{M}{WIDTH}{HEIGHT}{M}", "a.js") == FILE.replace(WIDTH, f"{WIDTH}{HEIGHT}\n")


WORDS = ("amber", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath", "inlet", "jade")
STOCK = ["  flush();", "  return;"]


@st.composite
def files(draw):
    """Functions whose lines share no word, but for a few stock ones."""
    words = iter(f"{first}{second}" for first, second in zip(WORDS * 10, sorted(WORDS * 10), strict=True))
    lines = []
    for _ in range(draw(st.integers(2, 4))):
        body = [f"  {next(words)}({next(words)});" for _ in range(draw(st.integers(1, 4)))]
        lines += [
            f"function {next(words)}() {{",
            *body,
            *draw(st.lists(st.sampled_from(STOCK), max_size=1)),
            "}",
        ]
    return lines


@st.composite
def edits(draw):
    """A file, and a snippet that keeps, drops, elides or adds lines at random."""
    lines = draw(files())
    snippet = []
    for number, line in enumerate(lines):
        changes = ["drop", "add", "swap"] if line.startswith(" ") else []
        action = draw(st.sampled_from(["keep"] * 3 + ["elide"] * 2 + changes))
        if action == "elide" and snippet[-1:] != [M.strip()]:
            snippet.append(M.strip())
        snippet += [line] * (action in ("keep", "add")) + [f"  zz.qq{'x' * number} += 1;"] * (
            action in ("add", "swap")
        )
    return lines, snippet


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(edits())
def test_a_certain_merge_deletes_only_between_two_lines_of_one_hunk(edit):
    lines, snippet = edit
    try:
        merged = merge("\n".join(lines) + "\n", "\n".join(snippet) + "\n", "a.js").splitlines()
    except MergeRefused as refusal:
        assert refusal.__cause__ is None
        return
    hunks = [hunk.splitlines() for hunk in "\n".join(snippet).split(M.strip())]
    own = [line for line in lines if line not in (*STOCK, "}")]
    assert all(merged.count(line) == 1 for line in snippet if "zz" in line)
    assert [line for line in merged if line in own] == [line for line in own if line in merged]  # none moved
    for place, line in enumerate(lines):
        if line in own and line not in merged:
            above, below = set(lines[:place]), set(lines[place + 1 :])
            assert any(
                not above.isdisjoint(hunk[:cut]) and not below.isdisjoint(hunk[cut:])
                for hunk in hunks
                for cut in range(len(hunk))
            )


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("import os", "os"),
        ("import os.path  # paths", "os"),
        ("import numpy as np", "np"),
        ("import io, os", "os"),
    ],
)
def test_a_module_that_is_still_used_keeps_its_import(line, name):
    snippet = "import json\nimport sys\n# ... existing code ...\n"
    original = f"import json\n{line}\nimport sys\n\n\ndef f():\n    return json, sys\n"
    assert merge(original, snippet, path="a.py") == original.replace(f"{line}\n", "")
    with pytest.raises(MergeRefused, match=f"still use `{name}`"):
        merge(original.replace("return json", f"return {name}.x, json"), snippet, path="a.py")
