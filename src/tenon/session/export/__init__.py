"""A session's current branch as a document to read or share."""

from pathlib import Path

from tenon.core.errors import TenonError, UsageError
from tenon.core.paths import private_opener
from tenon.session.export.markdown import to_markdown
from tenon.session.export.page import to_html
from tenon.session.export.transcript import MARK
from tenon.session.session import Session

__all__ = ["export", "to_html", "to_markdown"]

_FORMATS = {".md": to_markdown, ".markdown": to_markdown, ".html": to_html, ".htm": to_html}


def export(session: Session, path: Path) -> None:
    """Write the format that the file's name asks for. Only an earlier export is ever overwritten."""
    render = _FORMATS.get(path.suffix.lower())
    if render is None:
        raise UsageError(f"Cannot tell the format of {path.name!r}: end the name in .md or .html.")
    try:
        if path.exists() and not _is_replaceable(path):
            raise TenonError(f"{path} exists and is not an earlier export. Choose another name.")
        document = render(session).encode()
        with open(path, "wb", opener=private_opener) as file:
            file.write(document)
    except OSError as error:
        raise TenonError(f"Cannot write {path}: {error.strerror}.") from None


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        start = file.read(200)
    return not start or MARK.encode() in start
