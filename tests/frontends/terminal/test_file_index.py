from tenon.frontends.terminal.input.file_index import FileIndex, list_folder


def test_names_are_ranked_and_ignored_files_left_out(project):
    for name in ("src/parser.py", "src/sparse/a.py", "p/a/r/s.txt", "build/parser.o", "README.md"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    (project / ".gitignore").write_text("build/\n")
    index = FileIndex(project, project)
    assert index.search("PARS", 9) == ["src/parser.py", "src/sparse/", "src/sparse/a.py", "p/a/r/s.txt"]
    assert index.search("", 9) == ["p/", "README.md", "src/", ".gitignore"]
    assert index.search("src/", 2) == ["src/sparse/", "src/parser.py"]
    assert list_folder(project / "src", "../read", 9) == ["../README.md"]


def test_an_ignored_folder_is_listed_once_its_path_is_typed(project):
    (project / ".gitignore").write_text("dist/\n")
    (project / "dist/js").mkdir(parents=True)
    (project / "dist/js/app.js").touch()
    index = FileIndex(project, project)
    assert index.search("app", 9) == []
    assert [index.search(query, 9) for query in ("dis", "dist/", "dist/js/a")] == [
        ["dist/"],
        ["dist/js/"],
        ["dist/js/app.js"],
    ]
