import pytest

from tenon.mapper.outline import outline

CASES = {
    "a.py": (
        'class A:\n    @property\n    def f(self):\n        """\n'
        '        def fake(): ...\n        """\n\nif X:\n    async def g(): ...\n',
        [("A", 1, 6, 0), ("f", 3, 6, 1), ("g", 9, 9, 0)],
    ),
    "a.ts": (
        "export interface I {\n  x: number\n}\nexport const f = () => 1\n"
        "class C {\n  m() {\n    const g = () => 2\n  }\n}\n",
        [("I", 1, 3, 0), ("f", 4, 4, 0), ("C", 5, 9, 0), ("m", 6, 8, 1)],
    ),
    "a.js": ("(function () {\n  app.use = function () {\n  }\n})()\n", [("app.use", 2, 3, 0)]),
    "a.go": ("package a\n\ntype T struct{}\n\nfunc (t T) Run() {\n}\n", [("T", 3, 3, 0), ("Run", 5, 6, 0)]),
    "a.rs": ("struct S;\nimpl S {\n    fn new() {}\n}\n", [("S", 1, 1, 0), ("S", 2, 4, 0), ("new", 3, 3, 1)]),
    "A.java": ("class A {\n  @Override\n  void run() {\n  }\n}\n", [("A", 1, 5, 0), ("run", 3, 4, 1)]),
    "a.c": (
        "struct s {\n  int x;\n};\nstruct s one;\nstatic char *\nname(void)\n{\n}\n",
        [("s", 1, 3, 0), ("name", 6, 8, 0)],
    ),
    "a.rb": ("class A\n  def ok?\n    run(1)\n  end\nend\n", [("A", 1, 5, 0), ("ok?", 2, 4, 1)]),
    "A.cs": (
        "class A\n{\n    public int Run(int x)\n    {\n        Go(x);\n    }\n}\n",
        [("A", 1, 7, 0), ("Run", 3, 6, 1)],
    ),
    "a.md": (
        "# Top\n```\n# comment\n```\n## Sub\ntext\n# Next\n",
        [("Top", 1, 6, 0), ("Sub", 5, 6, 1), ("Next", 7, 7, 0)],
    ),
    "a.rst": ("Top\n===\n\nSub\n---\ntext\n", [("Top", 1, 6, 0), ("Sub", 4, 6, 1)]),
    "a.toml": ("[a]\nx = 1\n[[b.c]]\n", [("a", 1, 2, 0), ("b.c", 3, 3, 0)]),
    "a.yml": ("jobs:\n  test:\n    run: x\nname: y\n", [("jobs", 1, 3, 0), ("test", 2, 3, 1)]),
    "empty.py": ("", []),
}


@pytest.mark.parametrize("path", CASES)
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_symbols_with_their_lines_and_depth(path, start, ending):
    text, expected = CASES[path]
    symbols = outline(start + text.replace("\n", ending), path)
    assert [(each.name, each.line, each.end_line, each.depth) for each in symbols] == expected
    assert [each.signature for each in symbols] == [
        text.split("\n")[each[1] - 1].strip() for each in expected
    ]


def test_broken_and_deeply_nested_code_still_has_an_outline():
    text = "def good():\n    pass\nx = " + "[\n" * 3000 + "]\n" * 3000 + "def broken(:\n"
    assert outline(text, "a.py")[0].name == "good"
