"""The session that an agent starts in."""

import os
from pathlib import Path

from tenon.core.errors import UsageError
from tenon.session.session import Session


def open_session(root: Path, wanted: str | os.PathLike[str] | None, latest: bool, keep: bool) -> Session:
    if wanted is None and not latest:
        return Session.create(root, keep=keep)
    if not keep:
        raise UsageError("A session cannot be both continued and not kept")
    from tenon.session.listing import find_session, open_latest

    if wanted is not None:
        return Session.open(find_session(root, os.fspath(wanted)))
    if (session := open_latest(root)) is None:
        session = Session.create(root)
        session.warnings.append("This project has no session that is free to continue, so this is a new one.")
    return session
