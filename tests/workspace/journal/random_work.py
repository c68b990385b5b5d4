"""Random commands, edits and saves by the user, and then undo: `python random_work.py WAY FIRST LAST`.

It is a program of its own, so that it can give up root, for whom modes mean nothing.
"""

import asyncio
import codecs
import ctypes
import encodings
import os
import pkgutil
import random
import shlex
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import chardet

from tenon.core.errors import TenonError
from tenon.core.paths import project_state
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace

NOBODY = 65534
SET_DUMPABLE = 4
MODES = ["000", "400", "444", "555", "600", "644", "700", "755", "1777", "2775", "4755"]
COMMANDS = [
    "echo {word} > {path}",
    "echo {word} >> {path}",
    "echo {word} > {new}",
    "echo {word} >> shared.txt",
    "sed -i s/1/{word}/ {path}",
    "truncate -s 3 {path}",
    "printf x | dd of={path} bs=1 seek=2 conv=notrunc",
    "rm -rf {path}",
    "find {path} -type f -delete",
    "mv {path} {new}",
    "mv -fT {path} {other}",
    "mv {path} ../{word}",
    "cp -a {path} {new}",
    "cp -f {path} {other}",
    "mkdir -p {new}/deep && echo {word} > {new}/deep/file && chmod {mode} {new}/deep",
    "ln {path} {new}",
    "ln -f {path} {other}",
    'ln -sfn "$PWD"/{path} {other}',
    "ln -sr {path} {new}",
    "chmod {mode} {path}",
    "chmod -R {mode} {path}",
    "mkfifo {new}.pipe",
    "(cd {path} && rm -f -- *)",
    "tar cf - {path} | (mkdir {new} && cd {new} && tar xf -)",
]
START = """
mkdir -p work/src/empty work/data work/vendor/fork/.git work/locked mine && cd work
echo 'data/\n*.db' > .gitignore; seq 9 > src/a.py; seq 20 > src/b.py; seq 5 > 'src/with space'
seq 30 > data/rows.csv; printf '\\0\\1\\2' > app.db; echo 1 > vendor/fork/.git/HEAD
seq 3 > "$(printf 'caf\\351')"
ln -s src/a.py link; ln -s data shortcut; ln -s nowhere dangling; ln src/b.py data/twin
seq 4 > read-only; seq 2 > unreadable; seq 6 > locked/inside
chmod 444 read-only; chmod 000 unreadable; chmod 555 locked; chmod 2755 data; chmod 755 src/a.py
cd ..; seq 9 > shared.txt; for name in 0 1 2; do seq 3 > mine/$name; done
"""


def picture(folder, prefix=""):
    """Each path's mode, and its bytes or its link's target."""
    found = {}
    for name in os.listdir(folder):
        path = folder / name
        mode = path.lstat().st_mode
        content = os.readlink(path) if stat.S_ISLNK(mode) else None
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
            needed = 0o500 if stat.S_ISDIR(mode) else 0o400
            if mode & needed != needed:
                path.chmod(mode | needed)
            if stat.S_ISDIR(mode):
                found |= picture(path, f"{prefix}{name}/")
            else:
                content = path.read_bytes()
            if mode & needed != needed:
                path.chmod(mode)
        found[prefix + name] = (oct(mode), content)
    return found


class Trial:
    def __init__(self, way, seed, folder):
        self.way = way
        self.random = random.Random(seed)
        self.root = folder / "project"
        self.root.mkdir()
        subprocess.run(START, shell=True, cwd=self.root, check=True)
        self.workspace = Workspace(self.root, Dispatcher(), Settings(undo_recording=way))
        self.expected = {}  # by request: the tree before it, plus all that the user has saved since
        self.story = [f"seed {seed}, recorded by {way}"]

    async def run(self):
        journal = self.workspace.journal
        for label in "123"[: self.random.randint(1, 3)]:
            self.story.append(f"request {label}")
            self.expected[label] = picture(self.root)
            journal.begin("session", None, label)
            for _ in range(self.random.randint(2, 6)):
                await self.random.choices([self.command, self.edit, self.save], [8, 2, 1])[0]()
            await journal.end()
            await self.save()
        end = picture(self.root)
        steps = len(journal.steps())
        for _ in range(steps):
            report = await journal.undo()
            self.check(self.expected[report.label], report)
        self.check(self.expected["1"], None)
        for _ in range(steps):
            report = await journal.redo()
        self.check(end, report if steps else None)

    def check(self, expected, report):
        found = picture(self.root)
        wrong = {path: (expected.get(path), found.get(path)) for path in expected | found}
        wrong = {path: pair for path, pair in wrong.items() if pair[0] != pair[1]}
        left = report.left if report else {}
        assert not wrong and not left, "\n".join([*self.story, ascii(wrong), ascii(left)])

    def paths(self):
        found = []
        for top, folders, files in os.walk(self.root / "work"):
            found += [os.path.relpath(f"{top}/{name}", self.root) for name in folders + files]
        return sorted(path for path in found if "pipe" not in path) or ["work/x"]

    def word(self):
        return f"w{self.random.randrange(10**6)}"

    def new_path(self):
        return f"{os.path.dirname(self.random.choice(self.paths()))}/{self.word()}"

    async def command(self):
        paths = self.paths()
        names = {
            "path": self.random.choice(paths),
            "other": self.random.choice(paths),
            "new": self.new_path(),
        }
        quoted = {key: shlex.quote(name) for key, name in names.items()}
        templates = self.random.sample(COMMANDS, self.random.randint(1, 3))
        line = "; ".join(templates).format(**quoted, word=self.word(), mode=self.random.choice(MODES))
        self.story.append(ascii(line))
        if self.way == "listen" and self.random.random() < 0.2:  # only a listener can tell the two apart
            waiting = "for _ in $(seq 2000); do rm ../saved && break; sleep 0.01; done"
            running = asyncio.create_task(self.shell(f"{line}; {waiting}"))
            await asyncio.sleep(0.01)
            self.save_own_file()
            (self.root / "../saved").touch()
            await running
        else:
            await self.shell(line)

    async def shell(self, line):
        assert not (await self.workspace.shell.run(line, timeout=30)).timed_out, "\n".join(self.story)

    async def edit(self):
        path = self.random.choice([self.random.choice(self.paths()), self.new_path()])
        deletes = self.random.random() < 0.3
        self.story.append(f"{'delete' if deletes else 'write'} {path!a}")
        transaction = self.workspace.transaction(by_user=True)
        with suppress(TenonError):  # a folder, or a file that is read-only or binary
            await (transaction.delete(path) if deletes else transaction.write(path, f"{self.word()}\n"))
            await transaction.commit()

    async def save(self):
        while list(project_state(self.root).glob("undo/checkpoints/*.json")):  # people are not that quick
            await asyncio.sleep(0.01)
        if self.random.random() < 0.5:
            self.save_own_file()
            return
        line = f"{self.word()}\n".encode()
        self.story.append("the user saves shared.txt")
        (self.root / "shared.txt").write_bytes(line + (self.root / "shared.txt").read_bytes())
        for tree in self.expected.values():
            mode, content = tree["shared.txt"]
            tree["shared.txt"] = (mode, line + content)

    def save_own_file(self):
        name = f"mine/{self.random.randrange(5)}"
        self.story.append(f"the user saves or deletes {name}")
        if self.random.random() < 0.3:
            (self.root / name).unlink(missing_ok=True)
        else:
            (self.root / name).write_text(self.word())
        saved = picture(self.root / "mine", "mine/")
        for tree in self.expected.values():
            tree.pop(name, None)
            tree |= saved


async def try_seeds(way, seeds):
    for seed in seeds:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            os.environ["HOME"] = folder
            os.environ["TENON_HOME"] = f"{folder}/tenon"
            await Trial(way, seed, Path(folder).resolve()).run()


async def main(way, first, last):
    if os.geteuid() == 0:
        # This loads all the code that is needed, which may lie where an ordinary user cannot read it.
        await try_seeds(way, range(2))
        for module in pkgutil.iter_modules(encodings.__path__):
            with suppress(LookupError):
                codecs.lookup(module.name)
        chardet.detect(b"caf\xe9")
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        if sys.platform == "linux":  # as it would be, had that user started it
            ctypes.CDLL(None).prctl(SET_DUMPABLE, 1, 0, 0, 0)
    await try_seeds(way, range(first, last + 1))
    print(f"Seeds {first} to {last} passed as user {os.geteuid()}.")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
