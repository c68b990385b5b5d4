import pytest

from tenon import TenonError
from tenon.testing import call


@pytest.fixture
async def ctx(start_agent):
    contexts = []
    await start_agent(extensions=[lambda ctx: contexts.append(ctx)])
    return contexts[0]


async def test_all_of_the_output_comes_unaltered_and_apart(ctx):
    result = await ctx.exec(r"seq 100000; printf 'a\r\n\033[1m\377'; echo oh >&2; exit 2")
    numbers = "".join(f"{n}\n" for n in range(1, 100_001)).encode()
    assert result.stdout.encode(errors="surrogateescape") == numbers + b"a\r\n\033[1m\377"
    assert (result.stderr, result.exit_code) == ("oh\n", 2)
    assert len(result.output) == len(result.stdout) + len(result.stderr)


async def test_it_takes_input_a_folder_and_variables(ctx, project, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "mine")
    monkeypatch.setenv("GONE", "1")
    (project / "sub").mkdir()
    line = "wc -c; pwd; echo $GH_TOKEN $A $GONE"
    result = await ctx.exec(line, stdin="é" * 500_000, cwd="sub", env={"A": "b", "GONE": None})
    assert result.stdout == f"1000000\n{project}/sub\nmine b\n"
    assert (await ctx.exec("echo $GH_TOKEN", for_model=True)).stdout == "\n"
    with pytest.raises(TenonError, match="absent does not exist"):
        await ctx.exec("true", cwd="absent")


async def test_endless_output_is_refused(ctx, monkeypatch):
    monkeypatch.setattr("tenon.workspace.shell.shell._MOST_CAPTURED", 2**20)
    with pytest.raises(TenonError, match="printed over 1 MB"):
        await ctx.exec("yes")


async def test_what_it_changes_in_a_request_is_undone(start_agent, project):
    def setup(ctx):
        @ctx.register_tool
        async def generate() -> str:
            return (await ctx.exec("echo new > a.txt")).output

    (project / "a.txt").write_text("old")
    agent = await start_agent(call("generate"), "Done.", extensions=[setup])
    await agent.prompt("Go")
    await agent.prompt("/undo")
    assert (project / "a.txt").read_text() == "old"
