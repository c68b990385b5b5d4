import pytest

from tenon.mapper.checks import check_merge
from tenon.mapper.refusal import MergeRefused

METHOD = "    def f(self):\n        return 1\n"
NUMBERED = [f"value_{number} = {number}\n" for number in range(60)]


@pytest.mark.parametrize(
    ("path", "original", "merged", "message"),
    [
        ("a.py", "a = 1\n", "a = 1\n# ... existing code ...\n", "placeholder"),
        ("a.py", "a = 1\n", "a = (1\n", "syntax error"),
        ("a.py", "class A:\n" + METHOD, "class A:\n" + METHOD * 2, "`f` twice"),
        ("a.js", "const a = 1;\n", "const a = 1;\nconst a = 2;\n", "`a` twice"),
        ("a.json", '{\n"a": 1\n}', '{\n"a": 2,\n"a": 1\n}', "`a` twice"),
    ],
)
def test_refuses(path, original, merged, message):
    with pytest.raises(MergeRefused, match=message):
        check_merge(original, merged, path)


@pytest.mark.parametrize(
    ("path", "original", "added"),
    [
        ("a.py", "class A:\n" + METHOD, "class B:\n" + METHOD),
        ("a.py", "class A:\n    @property\n" + METHOD, "    @f.setter\n" + METHOD),
        ("a.ts", "function f(a: any) {\n}\n", "function f(a: string): void;\n"),
        ("a.yml", "- a: 1\n  b: 1\n", "- a: 2\n  b: 2\n"),
        ("a.kt", "fun f(a: Int) {\n}\n", "fun f(a: String) {\n}\n"),
    ],
)
def test_a_name_may_recur_where_the_language_allows(path, original, added):
    assert check_merge(original, original + added, path) is None


def test_a_large_loss_must_be_accounted_for():
    original, merged = "".join(NUMBERED), "".join(NUMBERED[:5] + NUMBERED[55:])
    with pytest.raises(MergeRefused, match="lose 50 lines") as refusal:
        check_merge(original, merged, "a.py", edit="value_1 = 2\n")
    assert refusal.value.candidates == [6]
    check_merge(original, merged, "a.py", edit=NUMBERED[4] + NUMBERED[55])
