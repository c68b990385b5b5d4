"""Write the stored data that a release is tested with: `python write_home.py COMMIT/home.tar.gz`.

Run it with that release of Tenon installed. The archive holds a home folder and the project that it is about.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import tenon
from tenon.testing import Reply, ScriptedModel, ScriptedUI, call

SETTINGS = """\
thinking = "medium"
bash_timeout = 45

[compaction]
keep_tokens = 200

[permissions]
deny = ["edit:migrations/*"]

[extensions.greet]
word = "Ahoy"
"""
FILES = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".tenon/extensions/greet.py": (
        "def setup(ctx):\n    ctx.register_command('/greet', lambda cmd: cmd.config['word'])\n"
    ),
    ".tenon/settings.toml": "max_rounds = 77\n",
    "cart.py": "TAX = 1\n",
    "old.txt": "kept\r\n",
    "run.sh": "echo run\n",
}
SHELL_STEP = "rm old.txt && chmod 755 run.sh && mkdir made && echo new > made/new.txt && ln -s cart.py link"


async def converse(project, model):
    options = {"model": "scripted", "base_url": model.url, "context_window": 200_000}
    async with tenon.Agent(project, ui=ScriptedUI("always"), sandbox=False, **options) as agent:
        model.add(call("read", path="cart.py"), call("edit", path="cart.py", old="1", new="2"), "Raised it.")
        await agent.prompt("Raise the tax")
        await agent.prompt("/label raised")
        model.add("An answer on the side branch.")
        await agent.prompt("A question on the side branch")
        await agent.prompt("/label side")
        await agent.prompt("/tree raised")
        model.add(call("bash", command=SHELL_STEP), Reply("Tidied. " * 400, thinking="Easy."))
        await agent.prompt("Tidy up")
        model.add("Nothing more.")
        await agent.prompt("Anything more?")
        model.add("The tax was raised, and the folder tidied.")
        await agent.prompt("/compact")
        await agent.prompt("/name shop")
        model.add(call("write", path="notes.txt", content="Grüße\n"), "Noted.")
        await agent.prompt("Take a note")


with TemporaryDirectory() as scratch, ScriptedModel() as model:
    project = Path(scratch, "shop")
    home = Path(scratch, "home")
    os.environ.update(HOME=scratch, TENON_HOME=str(home))
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())
    home.mkdir()
    (home / "settings.toml").write_text(SETTINGS)
    subprocess.run([sys.executable, "-m", "tenon", "trust"], cwd=project, check=True)
    asyncio.run(converse(project, model))
    with tarfile.open(sys.argv[1], "w:gz") as archive:
        shutil.rmtree(home / "cache", ignore_errors=True)
        archive.add(home, "home")
        archive.add(project, "shop")
