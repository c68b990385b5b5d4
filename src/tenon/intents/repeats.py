"""Noticing a model that goes round in circles: round after round with no call that it has not made before."""

import re

import msgspec

from tenon.core.messages import ToolCall, ToolResultMessage

_SAME_RESULT = 3  # a round that gives what it gave before counts this many times, as it teaches nothing
_WARN_AT = 2 * _SAME_RESULT
_STOP_AT = 12 * _SAME_RESULT
_WARNING = (
    "\n\nYou have repeated this same call {times} times{how}. Try a different approach, or tell the user "
    "what is in the way. If you go on so, the request will be stopped."
)


class Repeats:
    def __init__(self) -> None:
        self._results: dict[int, list[int]] = {}  # the hashes of each call's results, by the call's
        self._staleness = 0
        self._this_round: list[int] = []
        self._last = ""

    def note(self, call: ToolCall, result: ToolResultMessage) -> str:
        """Returns a warning to add to the result, if one is due."""
        if _is_polling(call, result):
            return ""
        key = hash(msgspec.json.encode([call.name, call.arguments, call.malformed], order="sorted"))
        earlier = self._results.setdefault(key, [])
        weight = 0 if not earlier else _SAME_RESULT if hash(result.content) in earlier else 1
        earlier.append(hash(result.content))
        self._this_round.append(weight)
        self._last = call.name
        if not weight or self._staleness + weight < _WARN_AT:
            return ""
        return _WARNING.format(times=len(earlier), how=" and it failed each time" if result.is_error else "")

    def end_round(self) -> str | None:
        """Why the request must stop, if it must."""
        if self._this_round:
            weight = min(self._this_round)
            self._staleness = self._staleness + weight if weight else 0
            self._this_round.clear()
        if self._staleness < _STOP_AT:
            return None
        return f"Stopped: the model kept repeating the same `{self._last}` call. Send a message to go on."

    def forget(self) -> None:
        """The user has spoken, and may well want it done again."""
        self._results.clear()
        self._staleness = 0


def _is_polling(call: ToolCall, result: ToolResultMessage) -> bool:
    if call.name == "job":
        return bool(re.search(r"Job \d+: running", result.content))
    return call.name == "bash" and bool(re.search(r"\bsleep +[\d.]", str(call.arguments.get("command"))))
