import pytest

from tenon.workspace.file_system import LOCAL_FILES
from tenon.workspace.walk import entries

walk = LOCAL_FILES.files_in


@pytest.fixture(params=["with git", "without git"])
def root(request, tmp_path):
    root = tmp_path / "project"
    files = {
        ".gitignore": "*.log\r\nbuild/\r\n",
        ".hidden": "",
        "src/a.py": "",
        "src/a.log": "",
        "build/out.js": "",
    }
    files |= {"src/deep/.gitignore": "!kept.log\n", "src/deep/kept.log": "", "../.gitignore": "*\n"}
    if request.param == "with git":
        files[".git/HEAD"] = ""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "loop").symlink_to(root)
    return root


def names(paths, root):
    return sorted(path.relative_to(root).as_posix() for path in paths)


def test_only_the_projects_own_rules_apply(root):
    inner = ["src/a.py", "src/deep/.gitignore", "src/deep/kept.log"]
    assert names(walk(root, root), root) == [".gitignore", ".hidden", *inner]
    assert names(walk(root / "src", root), root) == inner


def test_an_ignored_folder_is_listed_when_asked_for(root):
    assert names(walk(root / "build", root), root) == ["build/out.js"]


def test_depth_counts_from_the_folder(root):
    assert set(names(entries(root / "src", root, depth=1), root)) - {"src"} == {"src/a.py", "src/deep"}
