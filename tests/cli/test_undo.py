from tenon.testing.scripted_model import call


def test_undo_and_redo_name_the_files_of_the_last_request(run_tenon, model, project):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("x = 1\n")
    model.add(call("bash", command="rm -r src"), call("write", path="b.py", content="y = 2\n"), "Done.")
    assert run_tenon("-p", "--yes", "Tidy up").returncode == 0

    assert run_tenon("undo", bare=True).stdout == 'Undid "Tidy up".\nRemoved b.py\nRestored src/a.py\n'
    assert (project / "src/a.py").read_text() == "x = 1\n"
    nothing = run_tenon("undo", bare=True)
    assert (nothing.returncode, nothing.stdout) == (1, "")
    assert "Nothing to undo" in nothing.stderr
    redone = run_tenon("redo", bare=True, cwd=project / ".git")
    assert redone.stdout == 'Redid "Tidy up".\nRestored b.py\nRemoved src/a.py\n'
