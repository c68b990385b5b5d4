"""The ssh example, against a real sshd on loopback."""

import os
import shutil
import socket
import subprocess

import pytest

from tenon import TenonError
from tenon.testing import call

SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin")
PRICES = "def discounted_price(price):\r\n    return price * 0.9\r\n"

pytestmark = [
    pytest.mark.skipif(not SSHD or not shutil.which("ssh"), reason="needs OpenSSH"),
    pytest.mark.example("ssh.py"),
]


@pytest.fixture(scope="module")
def ssh_options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # sshd confines itself there
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/key",
        f"AuthorizedKeysFile {folder}/key.pub",
    ]
    settings += ["StrictModes no", "PasswordAuthentication no", "PidFile none", f"SetEnv HOME={folder}"]
    (folder / "config").write_text("\n".join(settings))
    (folder / "hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'key.pub').read_text()}")
    with (folder / "log").open("w") as log:
        server = subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"], stderr=log)
    options = [
        "-F",
        "none",
        "-p",
        str(port),
        "-i",
        f"{folder}/key",
        "-o",
        f"UserKnownHostsFile={folder}/hosts",
    ]
    options += ["-o", "IdentityAgent=none", "-o", "ControlPersist=2"]
    try:
        subprocess.run(["ssh", *options, "-o", "ConnectionAttempts=30", "127.0.0.1", "true"], check=True)
        yield options
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def there(tmp_path):
    folder = tmp_path / "far away's"
    (folder / "shop").mkdir(parents=True)
    (folder / "shop/prices.py").write_bytes(PRICES.encode())
    (folder / "shop/prices.py").chmod(0o750)
    (folder / ".gitignore").write_text("*.log\n")
    (folder / "old.log").write_text("discounted\n")
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


@pytest.fixture
def connect(example, start_agent, ssh_options, there, project, home):
    (project / "local.py").write_text("discounted = 'here'\n")
    (home / "settings.toml").write_text(f"[extensions.ssh]\noptions = {ssh_options}\n")

    async def start(*replies, folder=there, **options):
        return await start_agent(
            *replies, extensions=[example], flags={"ssh": f"127.0.0.1:{folder}"}, **options
        )

    yield start
    assert sorted(os.listdir(project)) == [".git", "local.py"]


def results(model):
    return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]


async def test_every_tool_works_there(connect, there, model):
    calls = [
        call("grep", pattern=r"discounted\w*\(price\):$"),
        call("find", pattern="*.{py,log}"),
        call("ls", path="shop"),
        call("read", path=f"{there}/shop/prices.py"),
        call("edit", path="shop/prices.py", edits=[{"old": "0.9", "new": "0.8"}]),
        call("write", path="new/a b.txt", content="é\n"),
        call("bash", command='cat "a b.txt"; echo ${SSH_CONNECTION%% *}', workdir="new"),
        call("read", path="local.py"),
    ]
    await (await connect(calls, "Done.", yes=True)).prompt("Go")
    *worked, missing = results(model)
    assert worked[:3] == ["shop/prices.py:1:def discounted_price(price):", "shop/prices.py", "prices.py"]
    assert worked[3] == PRICES.replace("\r", "")
    assert worked[6] == "é\n127.0.0.1\n"
    assert "does not exist" in missing
    assert (there / "shop/prices.py").read_bytes() == PRICES.replace("0.9", "0.8").encode()
    assert (there / "shop/prices.py").stat().st_mode & 0o777 == 0o750
    assert "local.py" not in str(model.requests[0])


@pytest.mark.parametrize("prompt", ["Change @shop/prices.py", "Lower the discounted price"])
async def test_attachments_and_code_blocks_go_there_and_can_be_undone(connect, there, model, prompt):
    blocks = (
        f"### shop/prices.py\n```python\n{PRICES.replace('0.9', '0.5')}```\n### b.py\n```python\nB = 1\n```\n"
    )
    agent = await connect(blocks)
    assert (await agent.prompt(prompt, intent="edit")).exit_code == 0
    assert "price * 0.9" in str(model.requests[0])
    assert "0.5" in (there / "shop/prices.py").read_text()
    await agent.prompt("/undo")
    assert (there / "shop/prices.py").read_bytes() == PRICES.encode()
    assert not (there / "b.py").exists()
    await agent.prompt("/redo")
    assert (there / "b.py").read_text() == "B = 1\n"


async def test_commands_and_links_out_of_the_project_need_approval(connect, there, model):
    (there / "out").symlink_to(there.parent)
    calls = [call("bash", command="touch made"), call("write", path="out/escaped", content="x")]
    outcome = await (await connect(calls, "No.")).prompt("Go")
    assert outcome.stop_reason == "not_approved"
    assert all("Not approved" in result for result in results(model))
    assert not (there / "made").exists() and not (there.parent / "escaped").exists()


async def test_a_folder_that_cannot_be_reached_is_not_replaced_by_the_local_one(connect, model):
    agent = await connect(call("write", path="a.txt", content="x"), "No.", folder="/no/such/folder", yes=True)
    outcome = await agent.prompt("Go")
    assert "Cannot use the remote folder /no/such/folder" in outcome.error
    with pytest.raises(TenonError):
        await agent.workspace.read("local.py")
