"""Things by name, where a later one covers an earlier one until it is withdrawn."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")


class Catalog(Mapping[str, T]):
    def __init__(self) -> None:
        self._stacks: dict[str, dict[object, T]] = {}

    def add(self, name: str, item: T) -> Callable[[], None]:
        """Returns the way to withdraw it."""
        stack = self._stacks.setdefault(name, {})
        ticket = object()
        stack[ticket] = item

        def withdraw() -> None:
            del stack[ticket]
            if not stack:
                del self._stacks[name]

        return withdraw

    def uncovered(self) -> list[T]:
        """`values`, without a look-up for each."""
        return [next(reversed(stack.values())) for stack in self._stacks.values()]

    def __getitem__(self, name: str) -> T:
        return next(reversed(self._stacks[name].values()))

    def __iter__(self) -> Iterator[str]:
        return iter(self._stacks)

    def __len__(self) -> int:
        return len(self._stacks)
