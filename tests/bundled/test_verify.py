import pytest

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


WRITE = call("write", path="a.txt", content="1\n")


def test_unchecked_work_is_sent_back_once(run_tenon, model):
    model.add(WRITE, "First.", call("write", path="a.txt", content="2\n"), "Second.")
    done = run_tenon("-p", "--yes", "Count up")
    assert (done.returncode, done.stdout, len(model.requests)) == (0, "Second.\n", 4)
    assert model.requests[2]["messages"][-1]["content"].endswith("Count up")


@pytest.mark.parametrize(
    ("options", "replies"),
    [
        (["--yes"], [WRITE, call("bash", command="cat a.txt")]),
        (["--yes", "--verify", "true"], [WRITE]),
        (["--yes", "--tools", "write"], [WRITE]),
        (["--yes", "--model", "coder-3b"], [WRITE]),
    ],
)
def test_it_is_not_where_that_would_not_help(run_tenon, model, options, replies):
    model.add(*replies, "Done.")
    assert run_tenon("-p", *options, "go").returncode == 0
    assert len(model.requests) == len(replies) + 1


def test_the_work_stands_if_the_model_cannot_be_asked_again(run_tenon, model):
    model.add(WRITE, "Done.")
    done = run_tenon("-p", "--yes", "go")
    assert (done.returncode, done.stdout) == (0, "Done.\n") and "check was not finished" in done.stderr
