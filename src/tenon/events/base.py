"""What all events share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from msgspec import Struct


def _event_name(class_name: str) -> str:
    words = "".join(f"_{c.lower()}" if c.isupper() else c for c in class_name.removesuffix("Event"))
    return words.lstrip("_")


class Event(Struct, tag_field="type", tag=_event_name):
    """Something that happened. `TurnStartEvent` is named `turn_start`."""

    @property
    def type(self) -> str:
        return self.__struct_config__.tag  # type: ignore[return-value]


class Hook(Event):
    """Something about to happen. Handlers' results are folded into it, for the sender to read."""

    result_type: ClassVar[str]  # the name of its TypedDict in events/results.py

    def fold(self, result: Mapping[str, Any]) -> None:
        for key, value in result.items():
            setattr(self, key, value)

    @property
    def settled(self) -> bool:
        """Whether the remaining handlers are skipped."""
        return False


class Gate(Hook, kw_only=True):
    """A hook that can block. A handler that fails blocks too."""

    block: bool = False
    reason: str = ""
    unapproved: bool = False  # blocked only because nobody approved it

    @property
    def settled(self) -> bool:
        return self.block


class Cancellable(Hook, kw_only=True):
    cancel: bool = False

    @property
    def settled(self) -> bool:
        return self.cancel
