"""The examples on the pages about editing, tools and search."""

import re
from pathlib import Path

import pytest

from tenon.testing import Harness, call

DOCS = Path(__file__).parents[2] / "docs"
SHOP = "import math\n\n\ndef total(items):\n    return sum(item.price for item in items)\n"


def examples(page, opening, closing="```"):
    return re.findall(rf"(?ms)^{opening}\n(.*?)^{closing}\n", (DOCS / page).read_text("utf-8"))


def setup_in(page):
    names = {}
    exec(examples(page, "```python")[0], names)
    return names["setup"]


@pytest.mark.parametrize("reply", examples("editing.md", "````markdown", "````"))
def test_each_form_of_code_block(reply):
    with Harness(replies=[reply], files={"shop.py": SHOP}, intent="edit") as tenon:
        tenon.prompt("@shop.py count the items")
        assert (tenon.cwd / "shop.py").read_text() == SHOP.replace("price", "price * item.count")


def test_the_search_command():
    with Harness(setup_in("search.md"), files={"shop.py": SHOP}) as tenon:
        assert tenon.prompt("/where total price").text == "shop.py: total"


def test_the_container_example(tmp_path, monkeypatch):
    """A stand-in for docker runs the line here, in a folder that stands for the container's."""
    (tmp_path / "docker").write_text(f'#!/bin/bash\nexec sh -c "${{6//srv\\/shop/{str(tmp_path)[1:]}}}"\n')
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with Harness(setup_in("tools.md"), replies=[call("write", path="a.txt", content="x"), "Done."]) as tenon:
        tenon.prompt("Go")
        assert (tmp_path / "a.txt").read_text() == "x" and not (tenon.cwd / "a.txt").exists()
