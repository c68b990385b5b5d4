import asyncio
import os
import shutil
import subprocess

import pytest

from tenon.core.errors import NotApproved, TenonError

CHINESE = "# 测试文件，用于检查中文编码是否保持不变\nname = '你好，世界'\n"


@pytest.fixture(params=["ripgrep", "no ripgrep"])
def grep(request, use, monkeypatch):
    if request.param == "no ripgrep":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")

    async def search(pattern, **arguments):
        return (await use("grep", pattern=pattern, **arguments)).content.splitlines()

    return search


@pytest.fixture(autouse=True)
def tree(folder):
    files = {
        ".gitignore": b"build/\n*.log\n",
        ".git/config": b"needle\n",
        ".hidden": b"needle\n",
        "build/out.py": b"needle\n",
        "run.log": b"needle\n",
        "src/a.py": b"one\nneedle()\nthree\nfour\nfive\nsix\nNeedle\n",
        "src/deep/b.ts": b"needle\r\n",
        "blob.bin": b"needle" + bytes(range(256)) * 4,
        "gbk.py": CHINESE.encode("gbk"),
        "wide.txt": "wide needle\n".encode("utf-16"),
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    (folder / "link").symlink_to("src/a.py")
    os.mkfifo(folder / "src/pipe")


@pytest.mark.parametrize("in_git", [True, False])
async def test_grep_passes_over_ignored_and_binary_files(grep, folder, in_git):
    if not in_git:
        shutil.rmtree(folder / ".git")
    found = [".hidden:1:needle", "src/a.py:2:needle()", "src/deep/b.ts:1:needle", "wide.txt:1:wide needle"]
    assert await grep("needle") == found
    assert await grep("needle", path="build") == ["build/out.py:1:needle"]
    assert await grep("needle", path="run.log") == ["run.log:1:needle"]


@pytest.mark.parametrize(
    ("pattern", "arguments", "expected"),
    [
        ("^needle$", {"path": "src"}, ["src/deep/b.ts:1:needle"]),
        ("世界", {}, ["gbk.py:2:name = '你好，世界'"]),
        (r"\p{Lu}[[:lower:]]+", {"glob": "src/*.{py,ts}"}, ["src/a.py:7:Needle"]),
        (r"needle(?=\()", {}, ["src/a.py:2:needle()"]),
        (r"one\sneedle", {}, ["No matches."]),
        ("--absent", {}, ["No matches."]),
        ("NEEDLE", {"ignore_case": True, "files_only": True, "glob": "*.py"}, ["src/a.py"]),
        ("needle", {"glob": "!*.py", "path": "src"}, ["src/deep/b.ts:1:needle"]),
        (
            "one|three|six",
            {"context": 1, "limit": 2},
            ["src/a.py:1:one", "src/a.py-2-needle()", "src/a.py:3:three"],
        ),
        ("one|Needle", {"context": 1}, ["src/a.py:1:one", "src/a.py-2-needle()", "--", "src/a.py-6-six"]),
    ],
)
async def test_grep_options(grep, pattern, arguments, expected):
    found = await grep(pattern, **arguments)
    assert (found[: len(expected)] if "context" in arguments else found) == expected


async def test_grep_explains_itself(grep, folder):
    assert "plain text" in (found := await grep("needle("))[1] and found[0] == "src/a.py:2:needle()"
    assert "Stopped after 1 matches" in (await grep("needle", limit=1))[1]
    (folder / "long").write_text("filler\n" * 100_000 + "x" * 10**6 + "target" + "y" * 10**6)
    before, line = await grep("target", context=1)
    assert (
        before == "long-100000-filler"
        and line.startswith("long:100001:[column 999901]…x")
        and len(line) < 400
    )
    with pytest.raises(TenonError, match="does not exist"):
        await grep("a", path="absent")
    with pytest.raises(TenonError, match="repeats"):
        await grep("((ab){1000}){1000}")
    with pytest.raises(NotApproved):
        await grep("a", path="..")


async def test_a_runaway_pattern_can_be_interrupted_and_ends_by_itself(grep, folder, monkeypatch):
    monkeypatch.setattr("tenon.tools.grep._PATTERN_SECONDS", 0.2)
    (folder / "slow").write_text("a" * 60 + "\n")
    pattern = r"(a|aa)+\1[bc]"
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(grep(pattern, path="slow"), 0.05)
    with pytest.raises(TenonError, match="too slow"):
        await grep(pattern, path="slow")


async def test_find_and_ls(use):
    assert (await use("find", pattern="*.py")).content == "gbk.py\nsrc/a.py"
    for pattern in ("deep/*", "src/**/*.ts"):
        assert (await use("find", pattern=pattern, path="src")).content == "src/deep/b.ts"
    assert (await use("ls")).content.splitlines() == [
        *(".gitignore", ".hidden", "blob.bin", "gbk.py", "link", "src/", "wide.txt"),
        "[Ignored by git: build/, run.log]",
    ]


async def test_guards_keep_files_out_of_results(use, grep, workspace):
    workspace.events.on("before_read", lambda event: {"block": event.path.endswith("a.py")})
    assert await grep("Needle") == ["No matches."]
    assert "a.py" not in (await use("find", pattern="*")).content + (await use("ls", path="src")).content


async def test_a_tracked_file_is_found_whatever_the_ignore_patterns(use, grep, folder, monkeypatch):
    (folder / "build/kept.py").write_text("Tracked\n")
    (folder / "build/made.py").write_text("Tracked\n")
    git = shutil.which("git", path=os.defpath)
    subprocess.run(f"{git} init -q && {git} add -f build/kept.py", shell=True, check=True, cwd=folder)
    monkeypatch.setenv("PATH", str(folder.parent), prepend=os.pathsep)
    (folder.parent / "git").symlink_to(git)
    assert await grep("Tracked") == ["build/kept.py:1:Tracked"]
    assert (await use("find", pattern="build/*")).content == "build/kept.py"
    assert (await use("ls", path="build")).content.startswith("kept.py\n")


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        (r"(?<![.\w])cat(?=s)", [1]),
        (r"cat(?!\s)$", [3]),
        (r"[(?=x)]", [4]),
        (r"^(?!.*(?=dog)).*cats", [1, 2]),
    ],
)
async def test_lookarounds(grep, folder, pattern, lines):
    (folder / "pets.txt").write_text("cats\na.cats\ncat\nx\ndog and.cats\n")
    assert [int(each.split(":")[1]) for each in await grep(pattern, glob="pets.*")] == lines


@pytest.mark.parametrize("encoding", ["cp500", "shift_jis", "cp1252"])
async def test_a_word_is_found_in_any_encoding(grep, folder, encoding):
    sign = "合計" if encoding == "shift_jis" else "é"
    (folder / "old.txt").write_bytes(f"the haystack {sign} is here, in the barn\n".encode(encoding) * 20)
    assert await grep(r"haystack \w+ is", files_only=True) == ["old.txt"]


async def test_a_common_word_does_not_hide_a_rare_match(grep, folder):
    for number in range(250):
        (folder / f"{number}.txt").write_text(f"haystack {number}\n")
    assert await grep(r"haystack\s249") == ["249.txt:1:haystack 249"]
