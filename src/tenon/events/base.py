"""What all events share."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypedDict

from msgspec import Struct

MAIN_AGENT = "main"


def _event_name(class_name: str) -> str:
    words = "".join(f"_{c.lower()}" if c.isupper() else c for c in class_name.removesuffix("Event"))
    return words.lstrip("_")


class Event(Struct, tag_field="type", tag=_event_name, kw_only=True):
    """Something that happened. Its `type` comes from its class: `TurnStartEvent` is `turn_start`."""

    from_children: ClassVar[bool] = False  # whether a child agent sends it to its parent's handlers too
    agent: str = MAIN_AGENT  # or a child agent's name, like "explore-1"

    @property
    def type(self) -> str:
        """The name that `ctx.on` takes."""
        return str(self.__struct_config__.tag)


class Hook(Event):
    """Something about to happen. Handlers' results are folded into it, for the sender to read."""

    result_type: ClassVar[Any]  # the TypedDict of what a handler may return

    def fold(self, result: Mapping[str, Any]) -> None:
        """Take in one handler's result."""
        for key, value in result.items():
            setattr(self, key, value)

    @property
    def settled(self) -> bool:
        """Whether the remaining handlers are skipped."""
        return False


class GateResult(TypedDict, total=False):
    block: bool
    reason: str
    unapproved: bool


class Gate(Hook, kw_only=True):
    """A hook that can block. A handler that fails blocks too, and child agents cannot get round it."""

    result_type: ClassVar[Any] = GateResult
    from_children = True
    block: bool = False
    reason: str = ""
    unapproved: bool = False  # blocked only because nobody approved it

    @property
    def settled(self) -> bool:
        return self.block


class CancelResult(TypedDict, total=False):
    cancel: bool


class Cancellable(Hook, kw_only=True):
    """A hook whose action a handler can call off."""

    result_type: ClassVar[Any] = CancelResult
    cancel: bool = False

    @property
    def settled(self) -> bool:
        return self.cancel
