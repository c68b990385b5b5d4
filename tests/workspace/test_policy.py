import os

import pytest

from tenon.core.errors import NotApproved, TenonError


@pytest.fixture
def outside(root):
    (root.parent / "outside").mkdir()
    (root.parent / "outside/file").write_text("private\n")
    (root / "door").symlink_to(root.parent / "outside")
    (root / "window").symlink_to(root.parent / "outside/file")
    return root.parent / "outside"


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/file", "../root-two/file", "door/file", "door/new/file", "window", "a/../../b"),
        *(".git/config", ".GIT/hooks/x", "sub/.git", ".tenon/extensions/x.py", ".git./config"),
    ],
)
async def test_guarded_paths_need_approval(workspace, outside, commit, path):
    with pytest.raises(NotApproved, match=r"--allow '?edit:.* or --yes"):
        await commit({path: "x\n"})
    with pytest.raises(NotApproved, match=r"--allow '?read:.* or --yes"):
        await workspace.read(path)
    assert not await workspace.may_read(workspace.root / path)


async def test_the_rest_of_the_project_is_free(open_workspace, root, put, commit):
    put({".git/HEAD": "", "sub/a": ""})
    inner = open_workspace(root / "sub")
    edits = await commit({"../.gitignore": "x\n", "../.github/ci": "x\n", "b": "x\n"}, by=inner)
    assert [edit.path for edit in edits] == [".gitignore", ".github/ci", "sub/b"]
    assert (await inner.read(str(root / ".gitignore"))).name == "../.gitignore"


async def test_a_guarded_folder_that_is_a_link_is_guarded_by_both_names(root, put, commit):
    put({"config/settings.toml": ""})
    (root / ".tenon").symlink_to("config")
    for path in (".tenon/x.py", "config/x.py"):
        with pytest.raises(NotApproved):
            await commit({path: "x\n"})


@pytest.mark.parametrize("path", [".bashrc", ".ssh/config", "state/settings.toml"])
async def test_a_project_at_home_does_not_open_up_its_configuration(root, commit, monkeypatch, path):
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("TENON_HOME", str(root / "state"))
    with pytest.raises(NotApproved):
        await commit({path: "x\n"})
    assert await commit({"notes/.keep": "x\n"})


async def test_a_handler_or_yes_approves(workspace, open_workspace, outside, commit):
    workspace.events.on("before_edit", lambda event: {"approved": event.path == str(outside / "one")})
    await commit({"door/one": "x\n"})
    await commit({"door/two": "x\n"}, by=open_workspace(yes=True))
    assert sorted(os.listdir(outside)) == ["file", "one", "two"]


async def test_a_block_holds_even_with_yes(open_workspace, commit):
    workspace = open_workspace(yes=True)
    workspace.events.on("before_edit", lambda event: {"block": True, "reason": "frozen"})
    with pytest.raises(TenonError, match="frozen") as raised:
        await commit({"a": "x\n"}, by=workspace)
    assert not isinstance(raised.value, NotApproved)


async def test_confirm_edits_asks_about_every_file(open_workspace, commit):
    with pytest.raises(NotApproved, match="confirm_edits"):
        await commit({"a": "x\n"}, by=open_workspace(confirm_edits=True))


async def test_attached_files_and_allowed_folders_are_readable_but_not_writable(workspace, outside, commit):
    assert (await workspace.read("window", source="user")).text == "private\n"
    workspace.allow_reading(outside)
    assert (await workspace.read("window")).text == "private\n"
    with pytest.raises(NotApproved):
        await commit({"window": "x\n"})


async def test_a_folder_that_becomes_a_link_before_the_write_is_not_followed(
    workspace, root, outside, commit
):
    workspace.events.on("before_edit", lambda event: (root / "sub").symlink_to(outside))
    with pytest.raises(TenonError, match="not a folder"):
        await commit({"sub/new": "x\n"})
    assert os.listdir(outside) == ["file"]
