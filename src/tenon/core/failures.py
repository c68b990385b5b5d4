"""One line for any exception, pointing at the author's code or else at a saved traceback."""

import os
import sys

from tenon.core.debug import log_traceback, save_traceback
from tenon.core.errors import TenonError

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NOT_AUTHORED = (_PACKAGE, "<", sys.prefix + "/lib", sys.base_prefix + "/lib")


def explain(error: BaseException) -> str:
    """An expected failure's own message, or else `describe`'s."""
    if not isinstance(error, TenonError):
        return describe(error)
    log_traceback(error)
    return str(error)


def describe(error: BaseException) -> str:
    """The error and where an extension's author should look. Tenon's own faults get their traceback saved."""
    log_traceback(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({error.filename}:{error.lineno})"
    places = _places(error)
    authored = [place for place in places if not place.startswith(_NOT_AUTHORED)]
    if isinstance(error, TenonError):
        return f"{error} ({authored[-1]})" if authored else str(error)
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, TypeError) and message.endswith(("in 'await' expression", "can't be awaited")):
        message += ". That call is not async, and has already run: remove its `await`"
    if places:
        message += f" ({(authored or places)[-1]})"
    if not authored and (saved := save_traceback(error)):
        message += f". The traceback is in {saved}"
    return message


def _places(error: BaseException) -> list[str]:
    from traceback import walk_tb

    return [f"{frame.f_code.co_filename}:{line}" for frame, line in walk_tb(error.__traceback__)]
