import re
import subprocess

import pytest

from tenon.testing.scripted_model import call


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout


@pytest.fixture
def repository(project):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("a = 1\n")
    (project / "private.txt").write_text("not for the model\n")
    git(project, "init", "-b", "main")
    git(project, "config", "user.name", "Ada")
    git(project, "config", "user.email", "ada@example.com")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return project


def test_the_work_stays_apart_until_the_printed_commands_merge_it(repository, model, run_tenon):
    model.add(call("write", path="b.py", content="b = 1\n"), "Done.")
    done = run_tenon("--worktree", "fix/cart", "-p", "go", cwd=repository / "src")
    assert done.returncode == 0 and git(repository, "status", "--porcelain") == ""
    again = run_tenon("--worktree", "fix/cart", "-c", "-p", "/diff", cwd=repository / "src")
    assert "+b = 1" in again.stdout
    commands = again.stderr.partition("To merge it")[2].splitlines()[1:]
    subprocess.run(" && ".join(commands), shell=True, cwd=repository, check=True, capture_output=True)
    assert (repository / "src/b.py").read_text() == "b = 1\n"
    assert len(git(repository, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(("name", "complaint"), [("main", "checked out here"), ("a..b", "does not allow")])
def test_an_unfit_name_is_refused(repository, run_tenon, name, complaint):
    done = run_tenon("--worktree", name, "-p", "go")
    assert done.returncode == 2 and complaint in done.stderr


def test_a_worktree_needs_a_commit(project, run_tenon):
    git(project, "init")
    assert "starts from a commit" in run_tenon("--worktree", "x", "-p", "go").stderr


async def test_untracked_deny_rules_hold_in_a_worktree(repository, start_agent, model):
    (repository / ".tenon").mkdir()
    (repository / ".tenon/settings.toml").write_text('permissions.deny = ["read:private.txt"]\n')
    agent = await start_agent(call("read", path="private.txt"), "Done.", worktree="x")
    await agent.prompt("go")
    assert agent.workspace.root == agent.worktree.path and "not for the model" not in str(model.requests)


def as_children(request):
    """The parent delegates; each child appends its task's word to the same file, and peeks at another."""
    messages = request["messages"]
    is_child = "Another agent gave you this task" in str(messages[0])
    if messages[-1]["role"] == "tool":
        return "Done."
    if not is_child:
        return call("delegate", prompts=["one", "two", "idle"], worktree=True)
    word = next(each["content"] for each in messages if each["content"] in ("one", "two", "idle"))
    if word == "idle":
        return call("read", path="private.txt")
    if word == "one":
        return call("write", path="one.py", content="one = 1\n")
    return call("bash", command="cp draft.py two.py")


async def test_each_writing_child_gets_a_branch(repository, start_agent, model):
    (repository / "draft.py").write_text("uncommitted = True\n")
    (repository / ".env").write_text("PASSWORD=hunter2\n")
    status = git(repository, "status", "--porcelain")
    rules = {"deny": ["read:private.txt"]}
    agent = await start_agent(*[as_children] * 8, permissions=rules, yes=True)
    outcome = await agent.prompt("go")
    assert outcome.edits == [] and git(repository, "status", "--porcelain") == status
    assert "not for the model" not in str(model.requests)
    assert sorted(path.name for path in repository.parent.iterdir()) == ["project"]
    branches = git(repository, "branch", "--format=%(refname:short)", "--list", "tenon/*").split()
    assert len(branches) == 2 and ".env" not in git(repository, "ls-tree", branches[0])
    for command in re.findall(r"To merge it: (.*)", model.requests[-1]["messages"][-1]["content"]):
        subprocess.run(command, shell=True, cwd=repository, check=True)
    assert (repository / "one.py").exists() and (repository / "two.py").read_text() == "uncommitted = True\n"
