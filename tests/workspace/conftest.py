import os
import stat

import pytest

from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.workspace.workspace import Workspace


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def open_workspace(root):
    """Each call stands for another Tenon, or for this one after a restart."""
    return lambda cwd=root, **settings: Workspace(cwd, Dispatcher(), Settings(**settings))


@pytest.fixture
def workspace(open_workspace):
    return open_workspace()


@pytest.fixture
def commit(workspace):
    """Commit {path: text}, where None deletes."""

    async def commit(files, by=workspace):
        transaction = by.transaction()
        for path, text in files.items():
            await (transaction.delete(path) if text is None else transaction.write(path, text))
        return await transaction.commit()

    return commit


@pytest.fixture
def put(root):
    """Save {path: text or bytes}, as the user's editor would."""

    def put(files):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return put


@pytest.fixture
def picture(root):
    """Everything in the project: kinds, modes, bytes and link targets."""

    def describe(path):
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return stat.filemode(path.lstat().st_mode), content

    return lambda: {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}
