"""What the terminal costs on large inputs: `python benchmarks/terminal.py` (Linux).

Each case runs the installed command in a 120x40 pseudo-terminal, against the scripted model.
"""

import os
import select
import subprocess
import sys
import tempfile
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from tenon.testing.scripted_model import Reply, ScriptedModel, call

TENON = Path(sys.executable).with_name("tenon")


class Terminal:
    def __init__(self, master: int, pid: int) -> None:
        self._master, self._pid = master, pid
        self.ready_ms = 0.0

    def type(self, text: str) -> None:
        data = memoryview(text.encode())
        while data:
            data = data[os.write(self._master, data[:2048]) :]

    def wait(self, text: str = "", seconds: float = 120) -> float:
        """Milliseconds until `text` is drawn. Without one, it reads for `seconds`."""
        began, seen = perf_counter(), b""
        while select.select([self._master], [], [], max(0, began + seconds - perf_counter()))[0]:
            seen = seen[-100:] + os.read(self._master, 1 << 20)
            if text and text.encode() in seen:
                return (perf_counter() - began) * 1000
        if text:
            raise TimeoutError(text)
        return 0

    def cpu(self) -> float:
        fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def tenon(folder: Path, *replies: object) -> Iterator[Terminal]:
    master, slave = os.openpty()
    termios.tcsetwinsize(master, (40, 120))
    with ScriptedModel(*replies) as model, tempfile.TemporaryDirectory() as home:
        shell = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(slave)]
        options = ["--model", "scripted", "--base-url", model.url, "--context-window", "9000000", "--yes"]
        environment = os.environ | {"TENON_HOME": home}
        with subprocess.Popen(
            [*shell, TENON, *options], cwd=folder, env=environment, start_new_session=True
        ) as run:
            try:
                terminal = Terminal(master, run.pid)
                terminal.ready_ms = terminal.wait("scripted")
                yield terminal
            finally:
                run.kill()
                os.close(master)
                os.close(slave)


def request(folder: Path, name: str, *replies: object, keys: str = "go\r") -> None:
    with tenon(folder, *replies) as terminal:
        before = terminal.cpu()
        terminal.type(keys)
        terminal.wait("Finito")
        print(f"{name}: {terminal.cpu() - before:.2f} s of CPU")


def completion(folder: Path) -> None:
    for index in range(100_000):
        path = folder / f"package{index % 100}/module{index % 1000}/file_{index}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with tenon(folder) as terminal:
        terminal.type("@")
        echoes = []
        for length in range(1, 9):  # while the tree is being listed
            terminal.type("file_999"[length - 1])
            echoes.append(terminal.wait("@" + "file_999"[:length]))
            terminal.wait(seconds=0.03)
        terminal.wait("file_999.py")
        answers = []
        for query, found in (("f", "file_0.py"), ("54321", "file_54321"), ("p7m7f90007", "file_90007")):
            terminal.type("\x15")
            terminal.wait(seconds=0.2)
            terminal.type(f"@{query}")
            answers.append(terminal.wait(found))
        print(f"100,000 files: echo while listing, at worst {max(echoes):.0f} ms; menu {max(answers):.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with tenon(folder) as terminal:
            print(f"agent loaded and footer drawn: {terminal.ready_ms:.0f} ms")
            terminal.wait(seconds=0.5)
            before = terminal.cpu()
            terminal.wait(seconds=5)
            print(f"idle for 5 s: {terminal.cpu() - before:.2f} s of CPU")
        for lines in (5_000, 50_000):
            code = "".join(f"value_{n} = compute({n}, 'text')  # note\n" for n in range(lines))
            request(
                folder, f"{lines:,}-line code block", Reply(f"```python\n{code}```\nFinito", delta_size=64)
            )
        for size in (500_000, 5_000_000):
            reply = Reply("word " * (size // 5) + "Finito", delta_size=256)
            request(folder, f"one-line reply of {size / 1e6:g} MB", reply)
        output = call("bash", command="head -c 5000000 /dev/zero | tr '\\0' x")
        request(folder, "one-line output of 5 MB", output, "Finito")
        paste = "\x1b[200~" + "a line of a long log\n" * 250_000 + "\x1b[201~\r"
        request(folder, "paste of 5 MB, sent", "Finito", keys=paste)
        completion(folder)


if __name__ == "__main__":
    main()
