"""Calling functions that their authors may have written sync or async, with fewer parameters than offered."""

from collections.abc import Awaitable, Callable
from inspect import Parameter, isawaitable, signature
from typing import Any, TypeVar

from tenon.core.errors import UsageError

T = TypeVar("T")


async def resolved(value: T | Awaitable[T]) -> T:
    return await value if isawaitable(value) else value


def with_trailing(function: Callable[..., Any], leading: int, *trailing: object) -> Callable[..., Any]:
    """Adapt `function` to a call with `leading` arguments: it gets as many of those, and then of
    `trailing`, as it requires."""
    if not callable(function):
        raise UsageError(f"A function was expected, not {function!r}")
    room: int | None = None

    def call(*arguments: object) -> Any:
        nonlocal room
        if room is None:  # worked out at the first call, to keep it out of start-up
            room = _positional_room(function, leading)
        return function(*(*arguments, *trailing)[:room])

    return call


def _positional_room(function: Callable[..., Any], leading: int) -> int:
    parameters = signature(function).parameters.values()
    named = [each for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    if any(each.kind is Parameter.VAR_POSITIONAL for each in parameters):
        return max(leading, len(named))
    # A later parameter with a default is the author's own, as in `lambda event, name=name: ...`.
    return sum(
        i < leading or each.default is each.empty or each.name == "ctx" for i, each in enumerate(named)
    )
