import io
import os
import re
import tracemalloc
from threading import Event

import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from tenon.core.errors import TenonError
from tenon.testing.scripted_model import call
from tenon.tools import paging


async def test_a_whole_file_comes_as_it_is(use, folder):
    (folder / "a").write_text("one\n\n  two")
    result = await use("read", path="a")
    assert result.content == "one\n\n  two"
    assert (result.details["lines"], result.details["whole"]) == ([1, 3], True)


async def test_pages_say_how_to_go_on(use, folder):
    (folder / "a").write_text("".join(f"{n}\n" for n in range(1, 2501)))
    assert (await use("read", path="a")).content.endswith(
        "2000\n[Lines 1-2000 of 2500. Continue with offset=2001.]"
    )
    assert (await use("read", path="a", offset="7", limit=1)).content.startswith("7\n[Lines 7-7 of")
    assert (
        await use("read", path="a", offset=-2)
    ).content == "2499\n2500\n[Lines 2499-2500: the end of the file.]"
    with pytest.raises(TenonError, match="last line is 2500"):
        await use("read", path="a", offset=2501)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("ab测\n", min_size=1, max_size=80), st.integers(1, 5))
def test_following_the_notes_gives_all_of_the_text(text, limit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "_BLOCK", 7)
        got, place = "", (1, 1)
        while place:
            page = paging.read_page(io.StringIO(text), place[0], limit, place[1], 10, Event())
            got += page.text
            assert page.total == len(text.splitlines()) and len(page.text.encode()) <= 10
            found = re.search(r"offset=(\d+)(?:, column=(\d+))?", page.note)
            place = found and (int(found[1]), int(found[2] or 1))
    assert got == text


async def test_large_files_are_paged_in_bounded_memory(use, folder):
    (folder / "log").write_bytes(b"a line of the log\r\n" * 1_000_000 + "最后\r\n".encode())
    (folder / "line").write_text("x" * 5_000_000 + "end")
    await use("read", path="log", limit=1)
    tracemalloc.start()
    tail = await use("read", path="log", offset=1_000_001)
    start = await use("read", path="line")
    end = await use("read", path="line", column=5_000_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert tail.content.startswith("最后\n") and start.content.endswith("offset=1, column=50001.]")
    assert end.content == "xend" and not end.details["whole"] and peak < 8_000_000


async def test_an_image(use, folder):
    Image.new("RGB", (4, 4)).save(folder / "a.png")
    assert [image.media_type for image in (await use("read", path="a.png")).images] == ["image/png"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("mian.py", "Did you mean main.py"),
        (".", "folder"),
        ("blob", "binary"),
        ("pipe", "pipe"),
        ("a\0", "valid"),
    ],
)
async def test_what_cannot_be_read_is_named(use, folder, path, cause):
    (folder / "main.py").touch()
    (folder / "blob").write_bytes(bytes(range(256)) * 8000)
    os.mkfifo(folder / "pipe")
    with pytest.raises(TenonError, match=cause):
        await use("read", path=path)


async def test_a_page_fits_a_small_window(start_agent, model, project):
    (project / "a.py").write_text("value = compute(1, 2)\n" * 2000)
    agent = await start_agent(call("read", path="a.py"), "Done.", context_window=12_000)
    await agent.prompt("go")
    *lines, note = model.requests[-1]["messages"][-1]["content"].split("\n")
    assert set(lines) == {"value = compute(1, 2)"} and f"offset={len(lines) + 1}" in note


def pdf_of(*pages, password=None):
    writer = pypdf.PdfWriter()
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
        )
        content = ContentStream(None, writer)
        content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


async def test_a_pdf_is_read_as_its_text(use, folder):
    (folder / "a.pdf").write_bytes(pdf_of("First", "Second"))
    assert (await use("read", path="a.pdf")).content == "[Page 1]\nFirst\n\n[Page 2]\nSecond\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [(pdf_of(""), "scans"), (pdf_of("A", password="b"), "encrypted"), (pdf_of("A")[:200], "damaged")],
    ids=["no text", "encrypted", "cut off"],
)
async def test_a_pdf_that_cannot_be_read_says_why(use, folder, data, cause):
    (folder / "a.pdf").write_bytes(data)
    with pytest.raises(TenonError, match=cause):
        await use("read", path="a.pdf")
