import asyncio

import tenon
from tenon.testing import ScriptedModel, call


async def main(url):
    async with tenon.Agent(cwd=".", model="scripted", base_url=url) as agent:
        agent.subscribe(lambda event: print(event.type))
        result = await agent.prompt("Add a greeting")
    assert (result.stop_reason, result.text) == ("done", "Added.")
    assert [edit.path for edit in result.edits] == ["hello.txt"]


with ScriptedModel(call("write", path="hello.txt", content="Hello\n"), "Added.") as model:
    asyncio.run(main(model.url))
