import asyncio
import threading
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import pytest

from tenon.core.errors import TenonError, UsageError
from tenon.tools.function import tool_from_function


class Node(msgspec.Struct):
    name: str
    children: "list[Node]" = []


def test_the_schema_comes_from_the_signature_and_docstring():
    def deploy(
        env: Literal["prod", "test"],
        ctx: "NotImported",  # noqa: F821
        count: "Annotated[int, 'How many']" = 2,
        file: Path | None = None,
        tree: Node | None = None,
    ):
        """Deploy it.

        Args:
            env (str): Where
                to go

        Returns:
            Nothing.
        """

    tool = tool_from_function(deploy, inject={"ctx": None})
    assert (tool.name, tool.description) == ("deploy", "Deploy it.\n\nReturns:\n    Nothing.")
    tree = tool.parameters["properties"].pop("tree")
    assert tree["properties"]["children"]["items"] == {"type": "object"}
    assert tool.parameters == {
        "type": "object",
        "properties": {
            "env": {"type": "string", "enum": ["prod", "test"], "description": "Where to go"},
            "count": {"type": "integer", "description": "How many", "default": 2},
            "file": {"type": "string"},
        },
        "required": ["env"],
    }


async def test_arguments_arrive_as_their_types(run):
    async def show(ctx, run, file: Path, tree: Node, dry: bool = False, tags: list[str] = ["a"]):  # noqa: B006
        return [ctx, run.id, file.suffix, tree.name, dry, tags]

    tool = tool_from_function(show, inject={"ctx": 7})
    result = await tool.execute({"file": "a.py", "tree": '{"name": "n"}', "dry": "True", "tags": None}, run)
    assert result.content == '[7,"call",".py","n",true,["a"]]'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Missing required field `path`"),
        ({"path": "a", "cuont": 1}, "Did you mean 'count'"),
        ({"path": "a", "count": "many"}, "Expected `int`, got `str` at `count`"),
        ({"path": "a", "file_path": "b"}, "no argument 'file_path'"),
    ],
)
def test_invalid_arguments_name_the_cause(arguments, cause):
    def tool(path: str, count: int = 0): ...

    with pytest.raises(TenonError, match=cause):
        tool_from_function(tool).validate(arguments)


@pytest.mark.parametrize(
    "function", [lambda n: n + 1, lambda args: args["n"] + 1, lambda **args: args["n"] + 1]
)
async def test_a_given_schema_is_checked(function, run):
    schema = {"properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
    tool = tool_from_function(function, name="next", parameters=schema)
    assert (await tool.execute({"n": "1"}, run)).content == "2"
    with pytest.raises(TenonError, match="minimum of 1 at `n`"):
        tool.validate({"n": 0})


async def test_a_blocking_function_reports_progress_and_can_be_interrupted(run, updates):
    release = threading.Event()

    def slow(run):
        run.update("begun")
        release.wait()

    task = asyncio.create_task(tool_from_function(slow).execute({}, run))
    while not updates:
        await asyncio.sleep(0.005)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    release.set()


def test_a_tool_that_no_provider_would_take_is_refused():
    def odd(lock: threading.Thread): ...

    for function, options in [(lambda: 0, {}), (odd, {}), (odd, {"parameters": {"type": "string"}})]:
        with pytest.raises(UsageError):
            tool_from_function(function, **options)


async def test_the_default_schemas_stay_small(start_agent, model):
    await (await start_agent("Hello.")).prompt("Go")
    own = {"read", "write", "edit", "bash", "grep", "find", "ls", "job"}
    tools = [tool for tool in model.requests[0]["tools"] if tool["function"]["name"] in own]
    assert len(tools) == len(own) and len(msgspec.json.encode(tools)) <= 3300
