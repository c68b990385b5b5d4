import json

import pytest

from tenon.core.errors import TenonError


def code(cell_id, source):
    output = {"name": "stdout", "output_type": "stream", "text": ["é\n"]}
    fields = {"cell_type": "code", "execution_count": 1, "id": cell_id, "metadata": {"tags": ["t"]}}
    return {**fields, "outputs": [output], "source": source}


@pytest.fixture
def notebook():
    title = {"cell_type": "markdown", "id": "title", "metadata": {}, "source": ["# Title"]}
    cells = [title, code("one", ["x = 1\n", "# %% not a header\n"]), code("two", ["print(x)"])]
    return {"cells": cells, "metadata": {"cells": 1.0}, "nbformat": 4, "nbformat_minor": 5}


@pytest.fixture
def edited(workspace, root, put, commit, notebook):
    async def edited(old, new, dump=json.dumps):
        put({"a.ipynb": dump(notebook)})
        text = (await workspace.read("a.ipynb")).text
        assert old in text
        await commit({"a.ipynb": text.replace(old, new)})
        return (root / "a.ipynb").read_bytes().decode()

    return edited


async def test_it_reads_as_cells(workspace, put, notebook):
    put({"a.ipynb": json.dumps(notebook)})
    assert (await workspace.read("a.ipynb")).text == (
        "# %% [markdown] id=title\n# Title\n\n"
        "# %% [code] id=one\nx = 1\n\\# %% not a header\n\n"
        "# %% [code] id=two\nprint(x)\n"
    )


@pytest.mark.parametrize(
    "dump",
    [
        lambda value: json.dumps(value, indent=1, ensure_ascii=False) + "\n",
        lambda value: json.dumps(value, indent="\t").replace("\n", "\r\n"),
        lambda value: json.dumps(value, separators=(",", ":")),
        lambda value: "\ufeff" + json.dumps(value),
    ],
)
async def test_only_the_edited_cell_changes(edited, notebook, dump):
    result = await edited("x = 1", "x = 'ü'", dump)
    notebook["cells"][1].update(source=["x = 'ü'\n", "# %% not a header"], outputs=[], execution_count=None)
    assert result == dump(notebook)


async def test_cells_are_added_retyped_and_removed(edited, notebook):
    import nbformat

    result = await edited("[code] id=one\nx = 1\n\\# %% not a header", "[raw] id=one\nraw\n# %%\ny = 2")
    nbformat.validate(nbformat.reads(result, 4))
    _, raw, added, last = json.loads(result)["cells"]
    assert (raw["id"], raw["cell_type"], added["source"]) == ("one", "raw", ["y = 2"])
    assert last == notebook["cells"][2]
    assert json.loads(await edited("# %% [code] id=two\nprint(x)\n", ""))["cells"] == notebook["cells"][:2]


async def test_a_copied_or_forgotten_id_loses_no_output(edited, notebook):
    cells = json.loads(
        await edited("# %% [code] id=two\n", "# %% [code] id=two\ny = 2\n# %% [code] id=two\n")
    )
    assert cells["cells"][3] == notebook["cells"][2]
    assert cells["cells"][2]["id"] != "two"
    assert json.loads(await edited(" id=two", "")) == notebook


async def test_an_older_notebook_gets_no_ids(edited, notebook):
    notebook["nbformat_minor"] = 2
    for cell in notebook["cells"]:
        del cell["id"]
    first, added, *rest = json.loads(await edited("# Title\n", "# Title\n# %% [code]\ny = 2\n"))["cells"]
    assert [first, *rest] == notebook["cells"]
    assert "id" not in added


async def test_a_new_notebook_is_made_from_cells_or_from_json(root, commit, notebook):
    await commit({"cells.ipynb": "# %% [code]\nx = 1\n", "raw.ipynb": json.dumps(notebook)})
    assert json.loads((root / "cells.ipynb").read_text())["cells"][0]["source"] == ["x = 1"]
    assert json.loads((root / "raw.ipynb").read_text()) == notebook


async def test_text_outside_any_cell_is_refused(edited):
    with pytest.raises(TenonError, match="Start each cell"):
        await edited("# %% [markdown] id=title\n", "")


async def test_a_damaged_notebook_is_plain_text(workspace, put):
    put({"a.ipynb": '{"cells": [\n<<<<<<< HEAD\n'})
    assert (await workspace.read("a.ipynb")).text == '{"cells": [\n<<<<<<< HEAD\n'
