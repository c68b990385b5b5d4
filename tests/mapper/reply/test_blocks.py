import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.editing import edits_of
from tenon.mapper.reply.blocks import CUT_OFF, UNCLEAR_END, BlockParser, parse_blocks
from tenon.mapper.reply.pasted import pasted_blocks

SEARCH = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"
README = "# Title\n\nInstall:\n```\npip install x\n```\n\nDone.\n"


def found(reply, **options):
    return [(block.path, block.named_by, block.code) for block in parse_blocks(reply, **options)]


@pytest.mark.parametrize(
    "comment",
    [
        "# filepath: src/a.py",
        "  // FilePath:src/a.py ",
        "<!-- filepath: src/a.py -->",
        "/* filepath: `src/a.py` */",
        "{/* filepath: src/a.py */}",
        "-- filepath: src/a.py (new file)",
        "# filepath: src/a.py  # the fix",
        "# filepath: src/a.py:10-40",
    ],
)
def test_a_comment_names_the_file_and_is_removed_with_one_blank_line(comment):
    assert found(f"```python\n{comment}\n\n\nx = 1\n```") == [("src/a.py", "comment", "\nx = 1\n")]


def test_a_comment_may_follow_a_shebang_and_hold_spaces():
    reply = "```sh\n#!/bin/sh\n# filepath: my bin/go\necho\n```"
    assert found(reply) == [("my bin/go", "comment", "#!/bin/sh\necho\n")]


@pytest.mark.parametrize(
    "heading",
    [
        "### src/a.py",
        "## `src/a.py`",
        "### **src/a.py**:",
        "**src/a.py**",
        "**`src/a.py`** (modified)",
        "**File:** `src/a.py`",
        "`src/a.py`:",
        "src/a.py",
        "### 2. Update `src/a.py`",
        "### [src/a.py](src/a.py)",
        "### 📄 src/a.py",
        "### src/a.py:4-5",
        '### "src/a.py"',
        "__src/a.py__",
        "### Changes to `src/a.py`",
        "### `src/a.py`: fix the sign",
        "### src/a.py\n\nI changed the value.\n",
    ],
)
def test_a_heading_names_the_file(heading):
    assert found(f"{heading}\n```python\nx = 1\n```") == [("src/a.py", "heading", "x = 1\n")]


@pytest.mark.parametrize(
    "heading",
    [
        "### Summary",
        "### Node.js",
        "### os.path",
        "### Input/Output",
        "### v1.2",
        "### example.com",
        "### https://example.com/a.py",
        "### Why `a.py` fails",
        "Look at a.py",
        "### a.py\n\nNothing to do.\n\n### Next steps",
    ],
)
def test_other_headings_do_not(heading):
    assert found(f"{heading}\n```python\nx = 1\n```") == [(None, None, "x = 1\n")]


def test_an_odd_name_is_a_path_if_the_file_exists():
    assert found("### bin/run\n```\nx\n```", is_file="bin/run".__eq__) == [("bin/run", "heading", "x\n")]
    assert found("### __init__.py\n```\nx\n```")[0][0] == "__init__.py"


@pytest.mark.parametrize(
    "path", ["LICENSE", "bin/run", "go.sum", ".python-version", "src/a.odin", ".github/X"]
)
def test_a_heading_may_name_a_new_file_of_any_kind(path):
    assert found(f"### {path}\n```\nx\n```") == [(path, "heading", "x\n")]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("Then in `b.py`, add:\n```python\n", (None, None)),
        ("Also add this to src/b.py:\n```python\n", (None, None)),
        ("And a new file:\n```python\n# b.py\n", ("b.py", "hint")),
        ("And:\n```python:b.py\n", ("b.py", "hint")),
        ("Now you can do:\n```python\n", (None, None)),
        ("Then:\n```python\n>>> ", (None, None)),
        ("Do not do this:\n```python\n", (None, None)),
        ("Make it executable:\n```python\n", (None, None)),
        ("Further down in a.py:\n```python\n", ("src/a.py", "heading")),
        ("Then import it from b.py:\n```python\n", ("src/a.py", "heading")),
    ],
)
def test_a_heading_does_not_take_another_files_code(later, expected):
    assert found(f"### src/a.py\n```python\none\n```\n{later}two\n```")[1][:2] == expected


@pytest.mark.parametrize(
    "code", ['T = """\n```\nx\n```\n"""', "cat <<END\n```\nx\n```\nEND", "a: |\n  ```\n  x\n  ```"]
)
def test_a_fence_in_a_string_does_not_cut_the_file_short(code):
    block = parse_blocks(f"```\n# filepath: a.x\n{code}\n```\n")[0]
    assert block.problem == UNCLEAR_END


@pytest.mark.parametrize(
    ("first", "second"),
    [("Before:", "After:"), ("**Replace this:**", "**With this:**"), ("Find", "And replace it with:")],
)
def test_old_and_new_code_make_one_replacement(first, second):
    old = f"### a.py\n{first}\n```python\nold\n```\n"
    assert found(f"{old}{second}\n```python\nnew\n```") == [("a.py", "heading", SEARCH)]
    assert found(old) == [(None, None, "old\n")]


def test_a_heading_covers_later_parts_but_not_commands_or_examples():
    reply = (
        "### a.py\n```python\none\n```\nAnd further down:\n```python\ntwo\n```\n"
        "Then:\n```bash\npytest\n```\nFor example:\n```python\nuse()\n```\nIt gives\n```\n3\n```"
    )
    assert [path for path, _, _ in found(reply)] == ["a.py", "a.py", None, None, None]
    data = "\nIt holds this:\n```json\n{}\n```"
    assert [found(f"### {name}{data}")[0][0] for name in ("a.py", "a.json")] == [None, "a.json"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("~~~\n# filepath: a.py\n```\n~~~", "```\n"),
        ("1. Do:\n   ```python\n   # filepath: a.py\n   if x:\n       y\n   ```", "if x:\n    y\n"),
        ("- ```python\n  # filepath: a.py\n  x\n  ```", "x\n"),
        ("  ```python\n# filepath: a.py\nif x:\n    y\n  ```", "if x:\n    y\n"),
        ("```python\r\n# filepath: a.py\r\nx\r\n```\r\n", "x\n"),
        (
            '```python\n# filepath: a.py\n"""\n    ```\n    x\n    ```\n"""\n```',
            '"""\n    ```\n    x\n    ```\n"""\n',
        ),
        ("```md\n<!-- filepath: a.md -->\n```sh\nls\n```\nEnd\n```\nThat is all.", "```sh\nls\n```\nEnd\n"),
        (f"````md\n<!-- filepath: a.md -->\n{README}````", README),
        (f"```md\n<!-- filepath: a.md -->\n{README}```\n\nBye", README),
        ("```md\n<!-- filepath: a.md -->\nText\n```\nNow run:\n```\nmake\n```", "Text\n"),
        ("### a.md\n```diff\n@@\n ```\n-a\n+b\n```", "@@\n ```\n-a\n+b\n"),
        (
            "a.md\n```\n<<<<<<< SEARCH\n```\n=======\n>>>>>>> REPLACE\n```",
            "<<<<<<< SEARCH\n```\n=======\n>>>>>>> REPLACE\n",
        ),
    ],
)
def test_fences(reply, code):
    first = parse_blocks(reply)[0]
    assert (first.code, first.problem) == (code, None)
    assert first.path


def test_inline_code_opens_nothing():
    assert parse_blocks("```x``` is inline, and so is ``` this.\n") == []


def test_a_block_that_does_not_clearly_end_has_a_problem():
    assert parse_blocks("```python\n# filepath: a.py\nx = ")[0].problem == CUT_OFF
    assert parse_blocks("````python\n# filepath: a.py\nx\n```")[0].problem == CUT_OFF
    unclear = "```md\n<!-- filepath: a.md -->\nInstall it\n```\npip install\n```\nMore\n```"
    assert parse_blocks(unclear)[0].problem == UNCLEAR_END


def test_search_replace_blocks_and_patches():
    assert found(f"a.py\n{SEARCH}\n{SEARCH}") == [("a.py", "heading", SEARCH)] * 2
    assert found(f"```\na.py\n{SEARCH}\nb.py\n{SEARCH}```") == [(f"{n}.py", "heading", SEARCH) for n in "ab"]
    diff = "--- a/a.py\n+++ b/a.py\n@@\n-a\n+b\n"
    patch = "*** Begin Patch\n*** Delete File: a.py\n*** End Patch\n"
    assert found(f"```diff\n{diff}```\nAnd:\n{patch}") == [(None, "patch", diff), (None, "patch", patch)]


def test_one_fence_may_hold_several_files():
    reply = "```python\n# filepath: a.py\na\n\n# filepath: b.py\nb\n```"
    assert found(reply) == [("a.py", "comment", "a\n"), ("b.py", "comment", "b\n")]


@pytest.mark.parametrize(
    "opening", ["```python:a.py", '```python title="a.py"', "```a.py", "```python\n# a.py"]
)
def test_the_habits_of_other_chats_are_hints(opening):
    assert found(f"{opening}\nx\n```") == [("a.py", "hint", "x\n")]


def test_drafts_in_leading_reasoning_are_no_blocks():
    block = "```\n# filepath: a.py\n{}\n```\n"
    assert found(f"<think>\n{block.format('draft')}</think>\n{block.format('x')}") == [
        ("a.py", "comment", "x\n")
    ]


def test_a_block_is_given_as_soon_as_it_closes():
    parser = BlockParser()
    assert parser.feed("```\n# filepath: a.py\nx\n``") == []
    assert [block.code for block in parser.feed("`\nMore")] == ["x\n"]


PIECES = [
    "```",
    "````",
    "~~~",
    "md",
    "python",
    "\n",
    "\n",
    "\r\n",
    "  ",
    "x:",
    "Before:",
    "After:",
    '"""',
    "### a.md",
    "# filepath: b.py",
    SEARCH,
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(1, 9))
def test_the_split_never_matters(pieces, size):
    reply, parser = "".join(pieces), BlockParser()
    streamed = [
        block for start in range(0, len(reply), size) for block in parser.feed(reply[start : start + size])
    ]
    assert streamed + parser.finish() == parse_blocks(reply)


PATCH_LINES = [
    "```",
    "",
    "*** Begin Patch",
    "*** End Patch",
    "*** Update File: a",
    "*** Add File: b",
    "*** Delete File: d",
    "*** Move to: c",
    "diff --git a/x b/y",
    "diff --git ",
    "--- a/x",
    "+++ b/x",
    "--- ",
    '+++ "',
    "--- /dev/null",
    "@@",
    "+x",
    "-y",
    " z",
    "rename to y",
    "new file mode 1",
    "\\ No newline",
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PATCH_LINES), max_size=12), st.sampled_from([None, "a.py", "a.md"]))
def test_a_broken_patch_does_not_crash(lines, target):
    for block in pasted_blocks("\n".join(lines), target, "y\n", lambda _: False):
        for part in edits_of(block):
            assert (
                not hasattr(part, "header")
                or part.header.action != "delete"
                or {"*** Delete File: d", "--- /dev/null"} & set(lines)
            )
