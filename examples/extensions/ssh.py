"""Work on another machine: `tenon -e ssh.py --ssh me@build:/srv/shop`.

ssh must log in without asking anything. More of its options go in settings.toml:

    [extensions.ssh]
    options = ["-p", "2222"]
"""

from tempfile import TemporaryDirectory

from tenon import ExtensionContext


def setup(ctx: ExtensionContext) -> None:
    ctx.register_flag("ssh", type=str, description="Work in this folder of another machine: HOST:FOLDER")
    sockets = TemporaryDirectory()

    @ctx.on("session_start")
    def connect() -> None:
        target = ctx.flag_values["ssh"]
        if not target or ctx.workspace.remote:
            return
        host, _, folder = target.partition(":")
        options = [*ctx.config.get("options", []), "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"]
        # One connection serves all calls, so that each costs a round trip and not a login.
        options += ["-o", "ControlMaster=auto", "-o", "ControlPersist=30", "-S", f"{sockets.name}/s"]
        ctx.use_remote(lambda line: ["ssh", *options, "--", host, line], folder)
        ctx.ui.set_status("ssh", target)
