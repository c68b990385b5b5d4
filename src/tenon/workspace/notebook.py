"""Jupyter notebooks as plain text, one `# %%` line above each cell.

Cells that an edit leaves alone are copied back character for character, so no notebook library is involved.
"""

import os
import re
from io import StringIO
from typing import Any

from msgspec import Struct

from tenon.core.errors import TenonError

_HEADER = r"(?m)^# %%(?: \[(code|markdown|raw)\])?(?: id=(\S+))?[ \t]*$"
_LOOKALIKE = r"(?m)^(?=\\*# %%)"
_ESCAPE = r"(?m)^\\(?=\\*# %%)"
_PUNCTUATION = re.compile(r"[\s,:]*")
_EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'


class _Cell(Struct):
    id: str
    fields: dict[str, Any]
    stored: str  # as it stands in the file

    @property
    def text(self) -> str:
        return "".join(self.fields["source"]).replace("\r\n", "\n").rstrip("\n")


class _Notebook(Struct):
    cells: list[_Cell]
    start: int  # of the list of cells, in the file
    end: int
    has_ids: bool


def cells_text(source: str) -> str:
    """The cells as text. Anything but a well-formed notebook stays as it is, so that it can be repaired."""
    notebook = _parse(source)
    if notebook is None:
        return source
    escaped = ((cell, re.sub(_LOOKALIKE, r"\\", cell.text)) for cell in notebook.cells)
    return "\n".join(f"# %% [{cell.fields['cell_type']}] id={cell.id}\n{text}\n" for cell, text in escaped)


def with_cells(source: str, text: str, name: str) -> str:
    """The notebook `source` with the cells of `text`, which may also be a whole notebook in JSON."""
    source = source if source.strip() else _EMPTY
    notebook = _parse(source)
    if notebook is None or _parse(text):
        return text
    lead, *parts = re.split(_HEADER, text.replace("\r\n", "\n"))
    if lead.strip():
        raise TenonError(f"{name} is a notebook. Start each cell with `# %% [code]` or `# %% [markdown]`.")
    written = [
        (kind, cell_id, re.sub(_ESCAPE, "", body[1:]).rstrip("\n"))
        for kind, cell_id, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    style = _JsonLayout(source)
    cells = []
    for (kind, _, body), old in zip(written, _originals(written, notebook.cells), strict=True):
        if old and body == old.text and kind in (None, old.fields["cell_type"]):
            cells.append(old.stored)
        else:
            cells.append(style.cell(_changed(old, kind, body, notebook.has_ids)))
    return source[: notebook.start] + style.join(cells) + source[notebook.end :]


def _originals(written: list[tuple[str | None, str | None, str]], cells: list[_Cell]) -> list[_Cell | None]:
    """The cell that each written one continues: by id and text, else by text, else by id."""
    unclaimed = {cell.id: cell for cell in cells}
    by_text: dict[str, list[str]] = {}
    for cell in cells:
        by_text.setdefault(cell.text, []).append(cell.id)
    named = {cell_id for _, cell_id, _ in written}
    found: list[_Cell | None] = [
        unclaimed.pop(cell_id) if cell_id in unclaimed and unclaimed[cell_id].text == body else None
        for _, cell_id, body in written
    ]
    for index, (_, cell_id, body) in enumerate(written):
        if found[index] is None:
            twins = (each for each in by_text.get(body, ()) if each in unclaimed and each not in named)
            found[index] = unclaimed.pop(cell_id if cell_id in unclaimed else next(twins, ""), None)
    return found


def _changed(old: _Cell | None, kind: str | None, text: str, has_ids: bool) -> dict[str, Any]:
    fields: dict[str, Any] = dict(old.fields) if old else {"cell_type": "code", "metadata": {}}
    if has_ids:
        fields.setdefault("id", os.urandom(4).hex())
    fields["cell_type"] = kind or fields["cell_type"]
    fields["source"] = text if isinstance(fields.get("source"), str) else list(StringIO(text))
    is_code = fields["cell_type"] == "code"
    if is_code:
        fields.update(execution_count=None, outputs=[])  # they came from other code
    for key in ["attachments"] if is_code else ["execution_count", "outputs"]:
        fields.pop(key, None)
    return fields if old else dict(sorted(fields.items()))


class _JsonLayout:
    """How the file's JSON is laid out."""

    def __init__(self, source: str) -> None:
        layout = re.match(r"\s*\{(\r?\n)([ \t]*)", source)
        self._newline, self._indent = layout.groups() if layout else ("", "")
        self._space = " " if re.search(r'"cells": ', source) else ""
        self._escapes = source.isascii() and re.search(r"\\u(?!00[01])", source) is not None

    def cell(self, fields: dict[str, Any]) -> str:
        import json

        text = json.dumps(
            fields,
            indent=self._indent if self._newline else None,
            separators=("," if self._newline else "," + self._space, ":" + self._space),
            ensure_ascii=self._escapes,
        )
        return text.replace("\n", self._newline + self._indent * 2)

    def join(self, cells: list[str]) -> str:
        inside = self._newline + self._indent * 2
        body = ("," + (inside or self._space)).join(cells)
        return f"[{inside}{body}{self._newline}{self._indent}]" if cells else "[]"


def _parse(source: str) -> _Notebook | None:
    import json  # only now, since every start loads this module

    try:
        whole = json.loads(source)
        if whole["nbformat"] != 4 or not isinstance(whole["cells"], list):
            return None
        start, end = _cells_span(source)
        cells: dict[str, _Cell] = {}
        position = start + 1
        for number in range(1, len(whole["cells"]) + 1):
            fields, first, position = _next_value(source, position)
            cell_id = fields.get("id")
            if not (isinstance(cell_id, str) and re.fullmatch(r"[\w-]+", cell_id)) or cell_id in cells:
                cell_id = f"#{number}"  # before format 4.5, cells had no ids
            cells[cell_id] = cell = _Cell(cell_id, fields, source[first:position])
            if fields["cell_type"] not in ("code", "markdown", "raw") or not isinstance(cell.text, str):
                return None
        return _Notebook(list(cells.values()), start, end, whole.get("nbformat_minor", 0) >= 5)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _cells_span(source: str) -> tuple[int, int]:
    position = source.index("{") + 1
    while True:
        key, _, position = _next_value(source, position)
        _, start, position = _next_value(source, position)
        if key == "cells":
            return start, position


def _next_value(source: str, position: int) -> tuple[Any, int, int]:
    import json

    gap = _PUNCTUATION.match(source, position)
    start = gap.end() if gap else position
    value, end = json.JSONDecoder().raw_decode(source, start)
    return value, start, end
