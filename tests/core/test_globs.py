import pytest

from tenon.core.errors import TenonError
from tenon.core.globs import compile_glob


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("*.py", "a/b.py", "a.pyc"),
        ("./*.py", "b.py", "a/b.py"),
        ("a/**/b", "a/b", "a/xb"),
        ("{a,b/{c,d}}/?", "b/d/e", "c/e"),
        ("[!a-c].x", "d.x", "b.x"),
        ("\\[id].tsx", "[id].tsx", "i.tsx"),
        ("app/[slug]/**", "app/[slug]/x/page.tsx", "app/slug/page.tsx"),
        ("[[...all]]/*.[jt]s", "[[...all]]/a.ts", "[[...all]]/a.cs"),
        ("src/**.py", "src/a/b.py", "lib/b.py"),
        ("*", ".env", ""),
    ],
)
def test_globs(pattern, matching, other):
    assert compile_glob(pattern).fullmatch(matching) and not compile_glob(pattern).fullmatch(other)


@pytest.mark.parametrize("pattern", ["{1..99999}", "**/a/" * 9])
def test_a_glob_that_would_take_for_ever_is_refused(pattern):
    with pytest.raises(TenonError, match="glob"):
        compile_glob(pattern)
