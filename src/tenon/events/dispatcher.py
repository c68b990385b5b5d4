"""The one dispatcher. Front ends and extensions are both just its subscribers."""

from asyncio import CancelledError, current_task
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from enum import IntEnum
from inspect import isawaitable
from typing import Any, TypeVar

from msgspec import Struct

from tenon import events
from tenon.core.errors import TenonError, UsageError
from tenon.core.failures import describe
from tenon.core.spelling import did_you_mean
from tenon.events.base import MAIN_AGENT, Event, Gate, Hook
from tenon.events.requests import NoticeEvent
from tenon.events.validation import check_result

E = TypeVar("E", bound=Event)

EVENT_TYPES: dict[str, type[Event]] = {
    str(kind.__struct_config__.tag): kind
    for name, kind in vars(events).items()
    if name.endswith("Event") and kind is not Event
}


def event_type(name: str) -> type[Event]:
    if name not in EVENT_TYPES:
        raise UsageError(f"There is no event {name!r}.{did_you_mean(str(name), EVENT_TYPES)}")
    return EVENT_TYPES[name]


class Phase(IntEnum):
    """When a handler runs among those of its event."""

    FIRST = 0  # sees the event as it was sent
    ORDINARY = 1  # may rewrite it
    GUARD = 2  # an extension's guard, which judges what the rewriting left
    BUILT_IN_GUARD = 3  # plan mode and permissions, which have the last word
    LAST = 4  # sees what every guard let through


class _Subscription(Struct, eq=False):
    handler: Callable[[Any], Any]
    owner: str
    phase: Phase


class Dispatcher:
    def __init__(self, agent: str = MAIN_AGENT) -> None:
        self.agent = agent
        self._children: Counter[str] = Counter()
        # Tuples, so that a handler may subscribe or unsubscribe while its event is being sent.
        self._subscriptions: dict[type[Event], tuple[_Subscription, ...]] = {}

    def on(
        self, name: str, handler: Callable[[Any], Any], *, owner: str = "", phase: Phase = Phase.ORDINARY
    ) -> Callable[[], None]:
        """Call `handler(event)`, in order of phase and then of subscription. Returns its undoing."""
        kind = event_type(name)
        added = _Subscription(handler, owner, phase)
        current = self._subscriptions.get(kind, ())
        self._subscriptions[kind] = tuple(sorted((*current, added), key=lambda each: each.phase))

        def unsubscribe() -> None:
            self._subscriptions[kind] = tuple(s for s in self._subscriptions[kind] if s is not added)

        return unsubscribe

    def subscribe(self, listener: Callable[[Event], Any]) -> Callable[[], None]:
        """Hear every event that is not a hook."""
        names = [name for name, kind in EVENT_TYPES.items() if not issubclass(kind, Hook)]
        removers = [self.on(name, listener) for name in names]

        def unsubscribe() -> None:
            for remove in removers:
                remove()

        return unsubscribe

    def child(self, kind: str, withheld: Collection[str] = ()) -> "Dispatcher":
        """A child agent's dispatcher, which passes the events marked `from_children` on to this one."""

        async def forward(event: Event) -> None:
            await self.emit(event)

        self._children[kind] += 1
        name = f"{kind}-{self._children[kind]}"
        child = Dispatcher(name if self.agent == MAIN_AGENT else f"{self.agent}/{name}")
        for event_name, event_class in EVENT_TYPES.items():
            if event_class.from_children and event_name not in withheld and self.wants(event_class):
                child.on(event_name, forward)
        return child

    def wants(self, kind: type[Event]) -> bool:
        """Whether anybody listens, for events that are costly to build."""
        return bool(self._subscriptions.get(kind))

    async def emit(self, event: E) -> E:
        """Send the event to each handler in turn, and return it with their results folded in."""
        if event.agent == MAIN_AGENT:
            event.agent = self.agent
        for subscription in self._subscriptions.get(type(event), ()):
            try:
                result = subscription.handler(event)
                if result is not None and isawaitable(result):
                    result = await result
                if result is not None and isinstance(event, Hook):
                    event.fold(_checked(event, result))
            except (Exception, SystemExit) as error:
                await self._report(event, subscription, error)
            except CancelledError as error:  # an interrupt, unless the handler awaited a cancelled task
                if (task := current_task()) is None or task.cancelling():
                    raise
                await self._report(event, subscription, error)
            if isinstance(event, Hook) and event.settled:
                break
        return event

    async def _report(self, event: Event, subscription: _Subscription, error: BaseException) -> None:
        message = f"{subscription.owner or 'A handler'} failed on {event.type}: {describe(error)}"
        if isinstance(event, Gate):
            event.block = True
            event.reason = message
        if not isinstance(event, NoticeEvent):
            await self.emit(NoticeEvent(message, "error"))


def _checked(hook: Hook, result: object) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        raise TenonError(f"a handler returns a dict or None, not {type(result).__name__}")
    # None leaves a key out, as in `{"block": False, "reason": None}`. Only `details` can be set to it.
    given = {key: value for key, value in result.items() if value is not None or key == "details"}
    check_result(hook.result_type, given)
    return given
