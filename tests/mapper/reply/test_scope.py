import pytest

from tenon.mapper.reply.scope import within_request

OLD = """\
# Licensed to all.
import os

RATE = 'low'


class Cart:
    def __init__(self):
        self.items = []

    def total(self):
        '''In cents.'''
        assert self.items
        return price(self.items)

    def size(self):
        return len(self.items)


def price(items):
    return sum(items)


def report(cart):
    print(cart.total())


print(os.name)
"""
FIX = "price(self.items)", "price(self.items) * 2"


@pytest.mark.parametrize(
    "stray",
    [
        ("# Licensed to all.\n", ""),
        ("import os\n", ""),
        ("'low'", '"low"'),
        ("        '''In cents.'''\n", ""),
        ("len(self.items)", "len(self.items or [])"),
        ("\n\nprint(os.name)\n", ""),
        ("    def size(self):\n        return len(self.items)\n", ""),
    ],
)
def test_what_was_not_asked_for_is_put_back(stray):
    fixed = OLD.replace(*FIX)
    text, kept = within_request(OLD, fixed.replace(*stray), "a.py", "Double Cart.total")
    assert text == fixed and len(kept) == 1


@pytest.mark.parametrize(
    "wish",
    [
        "Double total. Do not change any other function.",
        "Double total, and don't touch size.",
        "Double total and leave all other code unchanged",
        "Double total without removing anything",
        "total must count all items twice",
        "total drops half of the price",
    ],
)
@pytest.mark.parametrize("stray", [("len(self.items)", "len(self.items or [])"), ("import os\n", "")])
def test_a_prohibition_or_a_description_allows_nothing(stray, wish):
    fixed = OLD.replace(*FIX)
    assert within_request(OLD, fixed.replace(*stray), "a.py", wish)[0] == fixed


@pytest.mark.parametrize(
    ("change", "wish"),
    [
        (("sum(items)", "sum(items, 1)"), "Fix total"),
        (("print(cart.total())", "print(cart.total() / 2)"), "Double total"),
        (("self.items = []", "self.items = []\n        self.discount = 0"), "Give total a discount"),
        (("import os\n", "import math\nimport os\n"), "Fix total"),
        (("'low'", "'high'"), "Fix total"),
        (("import os\n", ""), "Fix total, and remove what is not needed"),
        (("# Licensed to all.", "# Free."), "Fix total and the comment"),
    ],
)
def test_what_may_belong_to_the_request_stays(change, wish):
    new = OLD.replace(*FIX).replace(*change)
    assert within_request(OLD, new, "a.py", wish) == (new, [])
