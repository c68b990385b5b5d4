"""Each case gives a snippet, and the replacements that it should amount to."""

import pytest

from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused

PYTHON = '''\
"""A shop."""

import json
from decimal import Decimal

TAX = Decimal("0.2")  # the standard rate


class Cart:
    def __init__(self, owner):
        self.owner = owner
        self.items = []

    def add(self, item):
        # Keep the order of arrival.
        self.items.append(item)
        self.touch()

    def total(self):
        net = sum(item.price for item in self.items)
        log("total", net)
        return net * (1 + TAX)

    def close(self):
        self.items.clear()


class Wishlist:
    def close(self):
        self.items.clear()


def dump(cart):
    return json.dumps(cart.items)
'''
JSX = """\
import React, { useState } from 'react';

export function Menu({ user }) {
  const [open, setOpen] = useState(false);
  const theme = useTheme();

  function toggle() {
    track('menu');
    setOpen(!open);
  }

  switch (user.role) {
    case 'guest':
      return null;
    default:
      break;
  }

  return (
    <ul className="menu">
      <li>
        <a href="/home">Home</a>
      </li>
      <li>
        <a href="/about">About</a>
      </li>
    </ul>
  );
}
"""
FILES = {
    "py": PYTHON,
    "jsx": JSX,
    "go": 'package a\n\nfunc Run() error {\n\tif ready {\n\t\tstart("now")\n\t}\n\treturn nil\n}\n',
    "json": '{\n  "name": "a",\n  "scripts": {\n    "dev": "vite"\n  }\n}\n',
    "md": (
        "# Tool\n\n## Use\n\n- `-q` makes the report shorter.\n- Run it daily.\n- Read the report.\n\n"
        "## Licence\n\nFree for all.\n"
    ),
    "yml": "jobs:\n  test:\n    os: linux\n    steps:\n      - run: make\n  lint:\n    os: linux\n",
}
M = "// ... existing code ..."
LOG, RETURN = '        log("total", net)\n', "        return net * (1 + TAX)\n"
TOTAL = "    def total(self):\n        net = sum(item.price for item in self.items)\n" + LOG + RETURN
SIZE = "    def size(self):\n        return len(self.items)\n"
ITEM = '      <li>\n        <a href="/shop">Shop</a>\n      </li>\n'

CASES = {
    "ends on a new line": (
        "py",
        f"{M}\n        self.items = []\n        self.coupon = None\n{M}",
        {"= []\n": "= []\n        self.coupon = None\n"},
    ),
    "only a changed line": (
        "py",
        f"{M}\n        return round(net * (1 + TAX), 2)\n{M}",
        {"net * (1 + TAX)": "round(net * (1 + TAX), 2)"},
    ),
    "no markers, dedented": (
        "py",
        "def total(self):\n    return self.cached",
        {TOTAL: "    def total(self):\n        return self.cached\n"},
    ),
    "two functions, no markers": (
        "py",
        "    def __init__(self, owner, id):\n        self.owner = owner\n        self.items = []\n\n"
        + TOTAL.replace(LOG, ""),
        {"self, owner": "self, owner, id", LOG: ""},
    ),
    "trimmed first line": ("py", TOTAL.replace(LOG, "").strip(), {LOG: ""}),
    "wrapped signature": (
        "py",
        f"{M}\n    def total(\n        self,\n        rate,\n    ):\n        {M}",
        {"total(self)": "total(\n        self,\n        rate,\n    )"},
    ),
    "a note singles out what goes": (
        "jsx",
        f"{M}\n      </li>\n      {{/* Removed the about link */}}\n    </ul>\n{M}",
        {ITEM.replace("shop", "about").replace("Shop", "About"): ""},
    ),
    "a key that extends its neighbour's": (
        "json",
        f'{M}\n    "dev": "vite",\n    "dev:host": "vite --host"\n{M}',
        {'"vite"': '"vite",\n    "dev:host": "vite --host"'},
    ),
    "an item about a new term": (
        "md",
        "<!-- ... -->\n- `-v` makes the report longer.\n- Run it daily.\n<!-- ... -->",
        {"- Run": "- `-v` makes the report longer.\n- Run"},
    ),
    "deletion by omission": ("py", f"{M}\n{TOTAL.replace(LOG, '')}{M}", {LOG: ""}),
    "deletion by a note": ("py", f"{M}\n    # total() removed\n{M}", {"\n" + TOTAL: ""}),
    "signpost": (
        "py",
        f"class Wishlist:\n    {M}\n    def close(self):\n        self.save()\n"
        f"        self.items.clear()\n{M}",
        {"Wishlist:\n    def close(self):\n": "Wishlist:\n    def close(self):\n        self.save()\n"},
    ),
    "out of order": (
        "py",
        f"def dump(cart, indent):\n{M}\nimport json\nimport os\n{M}",
        {"(cart)": "(cart, indent)", "json\n": "json\nimport os\n"},
    ),
    "diff lines": ("py", f"{M}\n-{LOG}+        audit(net)\n {RETURN}{M}", {LOG: "        audit(net)\n"}),
    "signs in the indentation": (
        "py",
        f"{M}\n{LOG}+       audit(net)\n{M}",
        {LOG: LOG + "        audit(net)\n"},
    ),
    "after an elided sibling": (
        "py",
        f"    def add(self, item):\n        {M}\n\n{SIZE}\n{M}",
        {"    def total": SIZE + "\n    def total"},
    ),
    "new import": ("py", f"{M}\nimport os\n{M}", {"import Decimal\n": "import Decimal\nimport os\n"}),
    "new method": (
        "py",
        f"class Cart:\n    # ... existing methods ...\n\n{SIZE}",
        {"\n\nclass Wish": f"\n{SIZE}\n\nclass Wish"},
    ),
    "new function like an old one": (
        "py",
        f"{M}\n\ndef dump_owner(cart):\n    return json.dumps(cart.owner)",
        {"(cart.items)\n": "(cart.items)\n\n\ndef dump_owner(cart):\n    return json.dumps(cart.owner)\n"},
    ),
    "misremembered context": (
        "py",
        f"{M}\nTAX = Decimal('0.2')\nFEE = 3\n{M}",
        {"rate\n": "rate\nFEE = 3\n"},
    ),
    "quotes changed on purpose": ("py", f"{M}\n        log('total', net)\n{M}", {'"total"': "'total'"}),
    "a marker in other words": (
        "py",
        "    def add(self, item, count):\n        self.items += [item] * count\n        self.touch()\n\n"
        "    # total() is unchanged\n\n    def close(self):\n        self.items = []\n\n\nclass Wishlist:\n"
        + M,
        {
            "item):\n        # Keep the order of arrival.\n        self.items.append(item)": (
                "item, count):\n        self.items += [item] * count"
            ),
            "self.items.clear()\n\n\nclass": "self.items = []\n\n\nclass",
        },
    ),
    "real dots": (
        "py",
        f"{M}\n{RETURN}\n    def pay(self):\n        ...\n{M}",
        {RETURN: RETURN + "\n    def pay(self):\n        ...\n"},
    ),
    "dots as a marker": ("py", "def total(self, rate):\n    ...", {"total(self)": "total(self, rate)"}),
    "extracted lines": (
        "py",
        f"{M}\n    def total(self):\n        net = self.net()\n{RETURN}{M}\n"
        "        self.items.clear()\n\n    def net(self):\n"
        f"        net = sum(item.price for item in self.items)\n{LOG}        return net\n\n\n"
        f"class Wishlist:\n{M}",
        {
            TOTAL: "    def total(self):\n        net = self.net()\n" + RETURN,
            "\n\nclass Wish": "\n"
            + TOTAL.replace("total(", "net(").replace(RETURN, "        return net\n")
            + "\n\nclass Wish",
        },
    ),
    "added sibling": (
        "jsx",
        f'{M}\n        <a href="/home">Home</a>\n      </li>\n{ITEM}{M}',
        {"Home</a>\n      </li>\n": "Home</a>\n      </li>\n" + ITEM},
    ),
    "open, elide, close": (
        "jsx",
        f'    <ul className="menu">\n      {{/* ... existing items ... */}}\n{ITEM}    </ul>',
        {"    </ul>": ITEM + "    </ul>"},
    ),
    "inline elision": (
        "jsx",
        "  function toggle() { ... }\n\n  function hide() {\n    setOpen(false);\n  }\n" + M,
        {"  switch": "  function hide() {\n    setOpen(false);\n  }\n\n  switch"},
    ),
    "new case": (
        "jsx",
        f"{M}\n    case 'admin':\n      return <Admin />;\n{M}",
        {"    default": "    case 'admin':\n      return <Admin />;\n    default"},
    ),
    "wraps elided lines": (
        "jsx",
        f"  function toggle() {{\n    try {{\n      {M}\n    }} finally {{\n      done();\n    }}\n  }}",
        {
            "    track('menu');\n    setOpen(!open);\n": (
                "    try {\n      track('menu');\n      setOpen(!open);\n    } finally {\n      done();\n"
                "    }\n"
            )
        },
    ),
    "deletes elided lines": (
        "jsx",
        f"{M}\n-  function toggle() {{\n-    {M}\n-  }}\n{M}",
        {"  function toggle() {\n    track('menu');\n    setOpen(!open);\n  }\n": ""},
    ),
    "rename": (
        "py",
        f"{M}\n    def __init__(self, buyer):\n{M}\n        self.buyer = buyer\n{M}",
        {"self, owner": "self, buyer", "owner = owner": "buyer = buyer"},
    ),
    "spaces for tabs": (
        "go",
        f'{M}\n    if ready {{\n        start("now")\n        wait()\n    }}\n{M}',
        {'")\n': '")\n\t\twait()\n'},
    ),
    "comma after elided members": (
        "json",
        f'  "scripts": {{\n    {M}\n    "test": "jest"\n  }}',
        {'"vite"': '"vite",\n    "test": "jest"'},
    ),
    "bullets are no signs": (
        "md",
        "<!-- ... -->\n- Run it daily.\n- Keep logs.\n<!-- ... -->",
        {"daily.\n": "daily.\n- Keep logs.\n"},
    ),
    "section rewritten": (
        "md",
        "<!-- ... -->\n## Licence\n\nMIT.\n\n## Thanks\n\nYou.",
        {"Free for all.": "MIT.\n\n## Thanks\n\nYou."},
    ),
    "nested keys": (
        "yml",
        "jobs:\n  # ...\n  lint:\n    os: macos",
        {"lint:\n    os: linux": "lint:\n    os: macos"},
    ),
}


# Each of these has another honest reading, or no line that shows its place.
DOUBTFUL = {
    "a note singles out what goes",
    "an item about a new term",
    "new case",
    "rename",
    "section rewritten",
}


def expected_of(name):
    suffix, _, changes = CASES[name]
    expected = FILES[suffix]
    for old, new in changes.items():
        assert expected.count(old) == 1
        expected = expected.replace(old, new)
    return expected


@pytest.mark.parametrize("name", [name for name in CASES if name not in DOUBTFUL])
def test_merges(name):
    suffix, snippet, _ = CASES[name]
    assert merge(FILES[suffix], snippet, f"a.{suffix}") == expected_of(name)


@pytest.mark.parametrize("name", sorted(DOUBTFUL))
def test_offers(name):
    suffix, snippet, _ = CASES[name]
    with pytest.raises(MergeRefused) as refusal:
        merge(FILES[suffix], snippet, f"a.{suffix}")
    assert expected_of(name) in refusal.value.readings


def test_a_marker_that_the_file_has_is_text():
    original = "setup()\n# ... existing code ...\nfinish()\n"
    assert merge(original, original + "report()\n", "a.py") == original + "report()\n"


@pytest.mark.parametrize(
    ("snippet", "message", "candidates"),
    [
        (
            f"{M}\n    def close(self):\n        self.save()\n        self.items.clear()\n{M}",
            "more than one place",
            [24, 29],
        ),
        (f"{M}\n        metrics.count += 1\n{M}", "Nothing in this hunk", []),
        (f"{M}\n{LOG}        broken = (\n{RETURN}{M}", "syntax error", []),
        (
            f"{M}\n    def add(self, item):\n        self.items.append(item)\n        self.touch()\n"
            f"        self.sort()\n{M}",
            "leaves out lines",
            [15],
        ),
        (f"{M}\n        # Remove this line\n{LOG}{M}", "speaks of removing", [21]),
        (
            f"{M}\n    def total(self):\n        # Work out the sum\n\n    def close(self):\n{M}",
            "leaves out lines|syntax error",
            None,
        ),
    ],
)
def test_refuses(snippet, message, candidates):
    with pytest.raises(MergeRefused, match=message) as refusal:
        merge(PYTHON, snippet, "a.py")
    assert candidates in (None, refusal.value.candidates)


def test_a_refusal_tells_of_every_unplaced_hunk():
    with pytest.raises(MergeRefused, match=r"(?s)warm_up\(\).*cool_down\(\)") as refusal:
        merge(
            PYTHON,
            f"{M}\n        warm_up()\n{M}\n{LOG}        audit()\n{M}\n        cool_down()\n{M}",
            "a.py",
        )
    assert refusal.value.hunk == "        warm_up()"
    assert "audit" not in str(refusal.value)
