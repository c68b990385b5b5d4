"""One line for any exception, pointing at the author's code rather than Tenon's."""

import os
import sys

from tenon.core.errors import TenonError

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def explain(error: BaseException) -> str:
    """An expected failure's own message, or else `describe`'s."""
    return str(error) if isinstance(error, TenonError) else describe(error)


def describe(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({error.filename}:{error.lineno})"
    message = str(error) if isinstance(error, TenonError) else f"{type(error).__name__}: {error}"
    if isinstance(error, TypeError) and message.endswith(("in 'await' expression", "can't be awaited")):
        message += ". That call is not async, and has already run: remove its `await`"
    return message + _place(error)


def _place(error: BaseException) -> str:
    from traceback import walk_tb

    places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    foreign = [place for place in places if not place[0].startswith((_PACKAGE, "<"))]
    authored = [
        place for place in foreign if not place[0].startswith((sys.prefix + "/lib", sys.base_prefix + "/lib"))
    ]
    unexpected = [] if isinstance(error, TenonError) else foreign or places
    return "".join(f" ({name}:{line})" for name, line in (authored or unexpected)[-1:])
