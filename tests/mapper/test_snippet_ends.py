"""Hunks that begin or end on changed lines, so that nothing marks how much they replace."""

import pytest

from tenon import MergeRefused, merge

M = "// ... existing code ...\n"
PYTHON = """\
def report(job, rows):
    job.start()
    title = render_template(
        name=job.template,
        locale=job.locale,
    )
    title = title.strip()
    if rows and job.enabled:
        job.send(title, rows)
        job.mark_sent()
    else:
        job.log("nothing to send")
"""
TSX = """\
export const Dialog = ({
  open,
  onClose,
}: DialogProps) => {
  const { save, reset } = useForm();
  useEffect(() => {
    if (++attempts > 100) {
      giveUp();
    }
  }, [open]);
  const providers = [
    Discord({
      id: env.DISCORD_ID,
      secret: env.DISCORD_SECRET,
    }),
  ];
  return (
    <>
      <span className={styles.count}>{count}</span>
    </>
  );
};
"""
GITHUB = "    GitHub({\n      id: env.GITHUB_ID,\n      secret: env.GITHUB_SECRET,\n    }),\n"
SPAN = '      <span className={styles.count} role="status">\n        {count}\n      </span>\n'
GUARD = """\
    if not rows or not job.enabled:
        job.log("nothing to send")
        return
    job.send(title, rows)
    job.mark_sent()
"""


def between(text, first, last):
    return text[text.index(first) : text.index(last)]


@pytest.mark.parametrize(
    ("original", "context_above", "new", "context_below", "old"),
    [
        pytest.param(
            PYTHON,
            "",
            "    title = job.render(job.template, job.locale)\n",
            "    title = title.strip()\n",
            between(PYTHON, "    title = render", "    title = title"),
            id="a wrapped statement, on one line",
        ),
        pytest.param(
            PYTHON,
            "    title = title.strip()\n",
            GUARD,
            "",
            PYTHON[PYTHON.index("    if rows") :],
            id="reordered",
        ),
        pytest.param(
            TSX,
            "",
            "export const Dialog = ({ open, onClose, onSave }: DialogProps) => {\n",
            "",
            between(TSX, "export", "  const {"),
            id="a wrapped header, on one line",
        ),
        pytest.param(
            TSX,
            "",
            "  const {\n    save,\n    reset,\n    errors,\n  } = useForm();\n",
            "",
            "  const { save, reset } = useForm();\n",
            id="one line, wrapped",
        ),
        pytest.param(TSX, "", SPAN, "", between(TSX, "      <span", "    </>"), id="one element, wrapped"),
        pytest.param(
            TSX,
            "",
            "    if (++attempts > LIMIT) {\n",
            "",
            "    if (++attempts > 100) {\n",
            id="a named number",
        ),
    ],
)
def test_the_new_lines_are_merged_or_offered_for_the_old(original, context_above, new, context_below, old):
    path = "a.py" if original is PYTHON else "a.tsx"
    try:
        readings = [merge(original, M + context_above + new + context_below + M, path)]
    except MergeRefused as refusal:
        readings = refusal.readings
    assert original.replace(old, new) in readings


def test_a_sibling_does_not_take_the_members_of_its_neighbour():
    assert merge(TSX, f"{M}    }}),\n{GITHUB}  ];\n{M}", "a.tsx") == TSX.replace("  ];\n", f"{GITHUB}  ];\n")


def test_a_new_statement_keeps_the_unrelated_one_beside_it():
    merged = merge(PYTHON, f"{M}    job.start()\n    metrics.count(rows)\n{M}", "a.py")
    assert merged == PYTHON.replace("start()\n", "start()\n    metrics.count(rows)\n")


def test_a_lone_line_that_is_like_two_others_is_refused():
    original = "def add(a, b):\n    return a - b\n\n\ndef mul(a, b):\n    return a * b\n"
    with pytest.raises(MergeRefused) as refusal:
        merge(original, "    return a + b\n", "a.py")
    assert {original.replace("-", "+"), original.replace("*", "+")} <= set(refusal.value.readings)


def test_a_new_block_after_the_imports_has_a_blank_line_on_both_sides():
    imports, block, rest = "import a from 'a';\n\n", "interface Props {\n  size: number;\n}\n\n", "run(a);\n"
    assert merge(imports + rest, M + block + rest, "a.ts") == imports + block + rest


@pytest.mark.parametrize(
    ("path", "original", "old", "new"),
    [
        (
            "a.rb",
            "def go\n  if ready && armed\n    launch\n  end\nend\n",
            "  if ready && armed\n",
            "  if ready || armed\n",
        ),
        (
            "a.jsx",
            "<a\n  className={cx({on: tab === 1})}>\n    Active\n</a>\n",
            "  className={cx({on: tab === 1})}>\n",
            "  className={cx({on: tab !== 1})}>\n",
        ),
        (
            "a.py",
            "def a(word):\n    return word.replace('_', '+')\n\n\ndef b(word):\n"
            '    word = word.replace("-", "_")\n    return word.lower()\n',
            "    return word.replace('_', '+')\n",
            "    return word.replace('_', '-')\n",
        ),
    ],
)
def test_a_lone_line_with_one_token_changed_replaces_just_its_old_self(path, original, old, new):
    assert merge(original, M + new + M, path) == original.replace(old, new)
