import subprocess
import sys

import pytest

from tenon.mapper.syntax import new_syntax_errors, open_tags, parse

GOOD_AND_BAD = {
    "a.py": ("if a:\n    b()\n", "if a:\nb()\n"),
    "a.jsx": ("const a = <p>Don't & won't: R&D</p>;\n", "const a = <p>;\n"),
    "a.js": ("const a = <a.B><></></a.B>;\n", "const a = <ul></div>;\n"),
    "a.ts": ("let a: number = 1;\n", "let a: = 1;\n"),
    "a.tsx": ("const a = <B<T> c />;\n", "const a = (<B c />;\n"),
    "a.go": ("package a\nfunc f() {}\n", "package a\nfunc f() {\n"),
    "a.rs": ("fn f() {}\n", "fn f( {}\n"),
    "A.java": ("class A {}\n", "class A { int }\n"),
    "a.c": ("int f() { return 1; }\n", "int f() { return 1 }\n"),
    "a.cpp": ("class A {};\n", "class A { ;\n"),
    "run": ("#!/bin/sh\nif a; then b; fi\n", "#!/bin/sh\nif a; then b;\n"),
    "a.json": ('{"a": 1}\n', '{"a": 1,}\n'),
    "a.toml": ("a = 1\n", "a = 1\na = 2\n"),
    "a.yml": ("a:\n  b: 1\n", "a:\n  b: 1\n c: 2\n"),
    "a.kt": ("fun f() {\n}\n", "fun f() {\n"),
    "a.lua": ("if a then\n  b()\nend\n", "if a then\n  b()\n"),
    "a.rb": ("def f\n  1\nend\n", "def f\n  1\nend\nend\n"),
    "a.php": ("<?php\nf(1);\n?>\n<p>\n", "<?php\nf(1) g();\n"),
    "A.cs": ("class A { int a; }\n", "class A { int a }\n"),
    "b.kt": ("val a = 1\n", "val = = 1\n"),
    "a.scala": ("val a = 1\n", "val = = 1\n"),
    "a.swift": ("let a = 1\n", "let = = 1\n"),
    "a.dart": ("var a = 1;\n", "var a = ;\n"),
    "a.css": ("@media (width > 1px) {\n  a { b: url(../c.png) }\n}\n", "a { b: c }\n  d: e;\n}\n"),
    "a.vue": ('<script lang="ts">\nlet a: A = 1\n</script>\n', '<script lang="ts">\nlet a: = 1\n</script>\n'),
    "b.html": ("<script>\nlet a = 1\n</script>\n", "<script>\nlet a = = 1\n</script>\n"),
    "a.html": ("<div>\n<br>\n</div>\n", "<div>\n<br>\n"),
}


@pytest.mark.parametrize("path", GOOD_AND_BAD)
def test_finds_a_new_error(path):
    good, bad = GOOD_AND_BAD[path]
    assert new_syntax_errors("", good, path) == []
    assert new_syntax_errors(good, bad, path)[0].startswith("line ")


def test_an_old_error_that_moved_is_not_new():
    assert new_syntax_errors("def f(:\n", "import os\n\ndef f(:\n", "a.py") == []


def test_a_dialect_that_the_parser_lacks_is_still_checked_for_brackets():
    before = '// comment\n{\n  "a": [1]\n}\n'
    assert new_syntax_errors(before, before.replace("1", "2"), "tsconfig.json") == []
    assert new_syntax_errors(before, before.replace("1]", "2"), "tsconfig.json")


def test_an_error_is_found_beside_and_inside_blocks_that_did_not_change():
    before = "function f() {\n  if (a) {\n    b();\n  }\n  c();\n}\n"
    assert new_syntax_errors(before, before.replace("c();", "c(;"), "a.js")[0].startswith("line 5")
    assert new_syntax_errors(before, before.replace("  if (a) {\n", ""), "a.js")


def test_a_template_in_a_script_is_no_error():
    assert (
        new_syntax_errors("<p></p>\n", "<p></p>\n<script>\nlet a = {{ b|safe }};\n</script>\n", "a.html")
        == []
    )


def test_a_missing_grammar_names_its_extra_and_brackets_are_still_checked():
    program = """
import sys
sys.modules["tree_sitter_swift"] = None
from tenon.mapper.merge import explain
print(explain("func f() {\\n  go()\\n}\\n", "// ...\\n  go()\\n  stop(\\n}\\n", "a.swift"))
"""
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "unbalanced" in output
    assert ".[grammars]" in output


def test_newer_python_is_no_error():
    assert new_syntax_errors("a = 1\n", "type A = int\ndef f[T](a: T): ...\n", "a.py") == []


def test_prose_has_no_syntax():
    assert new_syntax_errors("a\n", "a :(\n", "a.md") == []


def test_parse():
    assert parse("ls", "a.sh").root_node.type == "program"
    assert parse("text", "a.unknown") is None


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("<input on={() => a} />", 0),
        ("<br>", 0),
        ("<p>a<b>c</b>", 1),
        ("</a>", -1),
        ("useState<T>(a < b)", 0),
    ],
)
def test_counts_open_tags(line, count):
    assert open_tags(line) == count
