"""What a scripted model can answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from tenon.core.messages import Usage

Json = dict[str, Any]


@dataclass
class Call:
    name: str
    arguments: Json | str  # a string is sent as it stands, so it can be broken JSON
    id: str | None = None

    @property
    def json(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def call(tool: str, /, **arguments: Any) -> Call:
    """A tool call: `call("bash", command="ls")`."""
    return Call(tool, arguments)


@dataclass
class Reply:
    """An answer, and how it is delivered or goes wrong."""

    content: str | Call | Sequence[str | Call] = ""  # with an error status, the error's message
    _: KW_ONLY
    thinking: str = ""
    finish: str | None = None  # "length", say; by default whatever suits the content
    usage: Usage | None = None  # by default, a token for every four bytes of the request and the reply
    delta_size: int = 16  # characters in each delta
    split: int | None = None  # send the body in pieces of this many bytes, not event by event
    delay: float = 0  # seconds before each piece
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    stall: bool = False  # send the content but not the end of the reply, then stay silent
    drop: bool = False  # likewise, then close the connection
    raw: bytes | str | None = None  # the whole body, such as a recorded stream

    @property
    def parts(self) -> list[str | Call]:
        return [self.content] if isinstance(self.content, str | Call) else list(self.content)

    def deltas(self, text: str) -> list[str]:
        return [text[start : start + self.delta_size] for start in range(0, len(text), self.delta_size)]


Scripted = str | Call | Sequence[str | Call] | Reply | Callable[[Json], "Scripted"]
