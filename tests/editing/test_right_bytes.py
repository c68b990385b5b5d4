"""Ways in which an edit that looks right could put wrong bytes on the disk."""

import pytest

from tenon.testing import call

LINES = [f"value_{number} = {number}\n" for number in range(2_005)]
RUSSIAN = "# Это обычный комментарий на русском языке, довольно длинный\n"


@pytest.mark.parametrize(
    "look", [call("read", path="a.py"), call("bash", command="head -2000 a.py | tail -9")]
)
async def test_writing_back_a_page_does_not_drop_the_rest(play, project, look):
    (project / "a.py").write_text("".join(LINES))
    results = await play(
        look, call("write", path="a.py", content="".join(LINES[:2_000]) + "x = 1\n" * 9), yes=True
    )
    assert "has not seen" in results[1]
    assert (project / "a.py").read_text() == "".join(LINES)


@pytest.mark.parametrize("look", [call("read", path="a.py"), call("bash", command="cat -n a.py")])
async def test_a_file_that_was_seen_whole_may_be_replaced(play, project, replacing, look):
    (project / "a.py").write_text("".join(LINES[:50]))
    await play(
        look, replacing("a.py", "= 17", "= 71"), call("write", path="a.py", content="x = 1\n"), yes=True
    )
    assert (project / "a.py").read_text() == "x = 1\n"


async def test_an_exact_edit_follows_the_models_own_command(play, project, replacing):
    (project / "a.py").write_text("a = 1\nb = 2\n")
    await play(
        call("read", path="a.py"),
        call("bash", command="sed -i s/1/11/ a.py"),
        replacing("a.py", "b = 2", "b = 3"),
        call("write", path="a.py", content="a = 1\nb = 4\n"),
        yes=True,
    )
    assert (project / "a.py").read_text() == "a = 11\nb = 3\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (
            "say(“It’s 5 – ok”, 1)\n",
            'say("It\'s 5 - ok", 1)',
            'say("It\'s 5 - ok", 2)',
            "say(“It’s 5 – ok”, 2)\n",
        ),
        ("So “yes”, it’s one.\n", "it's one", "it's two", "So “yes”, it’s two.\n"),
        ("a\xa0b   = 1  \r\nc\r\n", "a b = 1\n", "a b = 2\nd\n", "a\xa0b   = 2\r\nd  \r\nc\r\n"),
        ("# a “b” c\n", '# a "b" c', 'x = f("y")', 'x = f("y")\n'),
        ("it’s cafe\u0301 1\n", "it's café 1", "it's café 2", "it’s cafe\u0301 2\n"),
    ],
)
async def test_only_what_differs_between_old_and_new_changes(
    play, project, replacing, before, old, new, after
):
    (project / "a.txt").write_bytes(before.encode())
    await play(replacing("a.txt", old, new))
    assert (project / "a.txt").read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("name", "start", "encoding"),
    [
        ("a.py", "HEAD = '<meta charset=\"iso-8859-1\">'\n", "utf-8"),
        ("a.py", "# coding: latin-1\n", "latin-1"),
        ("a.yml", "# The export's encoding: latin-1\n", "utf-8"),
        ("a.sh", "# -*- coding: latin-1 -*-\n", "latin-1"),
        ("a.html", '<meta charset="iso-8859-1">\n', "latin-1"),
        ("a.xml", '<?xml version="1.0" encoding="ISO-8859-1"?>\n', "latin-1"),
        ("a.sh", "echo '\x1b[31mno\x1b(B\x1b[m\x07'\n", "utf-8"),
        ("a.sh", "echo '\x1b[32m✓\x1b[0m'\n", "utf-8"),
    ],
)
async def test_new_text_takes_the_encoding_that_the_file_declares(
    play, project, replacing, name, start, encoding
):
    (project / name).write_bytes(f"{start}# here\n".encode(encoding))
    await play(replacing(name, "here", "Grüß"))
    assert (project / name).read_bytes() == f"{start}# Grüß\n".encode(encoding)


@pytest.mark.parametrize(
    "start", [b"# it\x92s\n", "# Grüße für später, schön naïv\n".encode() * 3 + b"# \xe9\n"]
)
async def test_new_text_is_not_saved_on_a_doubtful_guess(play, project, replacing, start):
    (project / "a.py").write_bytes(start + b"x = 1\n")
    results = await play(replacing("a.py", "x = 1", "x = 'café'"), replacing("a.py", "x = 1", "x = 2"))
    assert "encodings = " in results[0] or "cannot hold" in results[0]
    assert (project / "a.py").read_bytes() == start + b"x = 2\n"


async def test_a_stated_encoding_is_used_for_old_files_and_new(play, project, replacing):
    (project / "a.txt").write_bytes("да\n".encode("koi8-r"))
    writing = call("write", path="b.txt", content=RUSSIAN)
    await play(replacing("a.txt", "да", "нет"), writing, encodings={"*.txt": "koi8-r"})
    assert (project / "a.txt").read_bytes() == "нет\n".encode("koi8-r")
    assert (project / "b.txt").read_bytes() == RUSSIAN.encode("koi8-r")


@pytest.mark.parametrize(
    ("real", "typed"),
    [("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"), ("cafe\u0301/Jo’s.txt", "café/Jo's.txt")],
)
async def test_names_that_look_the_same_are_one_file(play, project, real, typed):
    (project / real).parent.mkdir(exist_ok=True)
    (project / real).write_text("old\n")
    results = await play(call("read", path=typed), call("write", path=typed, content="new\n"))
    assert results[0] == "old\n"
    assert [each.read_text() for each in project.rglob("*.txt")] == ["new\n"]


async def test_a_patch_does_not_add_a_file_that_exists_even_if_it_was_read(start_agent, project):
    (project / "a.py").write_text("old\n")
    patch = "*** Begin Patch\n*** Add File: a.py\n+new\n*** End Patch"
    agent = await start_agent(
        call("read", path="a.py"), call("apply_patch", patch=patch), "Done.", model="gpt-5"
    )
    errors = []
    agent.events.on("tool_result", lambda event: errors.append(event.is_error and event.content))
    await agent.prompt("Go")
    assert "already exists" in errors[1]
    assert (project / "a.py").read_text() == "old\n"


@pytest.mark.parametrize(
    "rewrite",
    [
        call("write", path="a.csv", content="0,0\n" * 2_000),
        call("apply_patch", patch="*** Delete File: a.csv\n*** Add File: a.csv\n" + "+0,0\n" * 2_000),
    ],
)
async def test_unseen_lines_count_even_if_they_repeat_seen_ones(start_agent, project, rewrite):
    (project / "a.csv").write_text("0,0\n" * 2_500)
    agent = await start_agent(call("read", path="a.csv"), rewrite, "Done.", model="gpt-5")
    assert "has not seen" in (await agent.prompt("Go")).error
    assert (project / "a.csv").read_text() == "0,0\n" * 2_500
