from tenon.testing import call


def test_a_failure_goes_back_to_the_model_until_the_command_passes(run_tenon, model):
    model.add("Done?", call("write", path="proof", content="x"), "Done.")
    done = run_tenon("-p", "--verify", "cat proof", "go")
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "No such file" in model.requests[1]["messages"][-1]["content"]


def test_it_gives_up_and_decides_the_exit_code(run_tenon, model):
    model.add(*["Done."] * 9)
    done = run_tenon("-p", "--verify=false", "go")
    assert (done.returncode, len(model.requests)) == (1, 4)
    assert "gave up after 4 tries" in done.stderr


def test_a_check_that_cannot_run_is_no_pass(run_tenon, model, home):
    (home / "settings.toml").write_text('[extensions.verify]\ncommand = "true"\nretries = "many"\n')
    model.add("Done.")
    assert run_tenon("-p", "go").returncode == 1
