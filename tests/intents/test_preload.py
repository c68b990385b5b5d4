import subprocess
import sys

from tenon.testing import Reply, call

SCRIPT = """
import asyncio, sys, tenon

async def main():
    async with tenon.Agent(model="scripted", base_url=sys.argv[1], context_window=99_000) as agent:
        request = asyncio.create_task(agent.prompt("Go"))
        while "tenon.mapper.reply.combine" not in sys.modules:
            await asyncio.sleep(0.05)
        print(request.done())
        request.cancel()

asyncio.run(main())
"""


def test_the_mapper_is_loaded_while_the_model_thinks(project, model):
    (project / "a.py").write_text("a = 1\n")
    model.add(call("read", path="a.py"), Reply("Slow " * 999, delay=0.2))
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, model.url], cwd=project, capture_output=True, timeout=60
    )
    assert done.stdout == b"False\n"
