"""Write the type of `ctx.on` from the event classes. Run it after adding an event."""

from pathlib import Path

from tenon.events import Hook
from tenon.events.dispatcher import EVENT_TYPES

STUB = Path(__file__).parent.parent / "src/tenon/extensions/subscribing.pyi"
HEAD = '''\
"""The type of `ctx.on`. Do not edit: scripts/write_subscribing_stub.py writes it from the event classes."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, TypeVar, overload

from tenon import events
from tenon.extensions.context import ExtensionContext

_E = TypeVar("_E")
_R = TypeVar("_R")
_Reply = _R | None | Awaitable[_R | None]
_Short = Callable[[_E], _Reply[_R]]
_Long = Callable[[_E, ExtensionContext], _Reply[_R]]
_Decorator = Callable[[_Long[_E, _R] | _Short[_E, _R] | Callable[[], _Reply[_R]]], Callable[..., Any]]

class On(Protocol):
'''


def overload(names: list[str], handler: str, returned: str = "object") -> str:
    literal = ", ".join(f'"{name}"' for name in names)
    signature = f"self, name: Literal[{literal}], handler: {handler}, *, guard: bool = ..."
    return f"    @overload\n    def __call__({signature}) -> {returned}: ...\n"


def stub() -> str:
    """Two overloads for each event, because a lambda's parameters get no types from a union."""
    overloads = []
    for name, kind in EVENT_TYPES.items():
        result = f"events.{kind.result_type.__name__}" if issubclass(kind, Hook) else "object"
        types = f"events.{kind.__name__}, {result}"
        overloads.append(overload([name], f"_Long[{types}] = ...", f"_Decorator[{types}]"))
        overloads.append(overload([name], f"_Short[{types}]"))
    overloads.append(overload(list(EVENT_TYPES), "Callable[[], object]"))
    # The names differ, so no two overlap, and mypy need not compare them.
    return HEAD + "".join(overloads).replace("@overload", "@overload  # type: ignore[performance-limit]", 1)


if __name__ == "__main__":
    STUB.write_text(stub())
