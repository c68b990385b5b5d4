"""A request whose answer must be JSON of a given shape."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tenon.core.errors import TenonError, UsageError
from tenon.core.fences import unfenced
from tenon.core.messages import CustomMessage
from tenon.core.outcome import Outcome
from tenon.tools.schema import JsonSchema, decode_custom, schema_of_type

MAX_RETRIES = 3


class OutputSchema:
    def __init__(self, wanted: Mapping[str, Any] | type) -> None:
        """`wanted` is a JSON Schema, or a type such as a dataclass or `list[str]`."""
        self._type = None if isinstance(wanted, Mapping) else wanted
        try:
            self._schema = JsonSchema(wanted if isinstance(wanted, Mapping) else schema_of_type(wanted))
            self._schema.check_itself()
        except (TenonError, TypeError) as error:
            raise UsageError(f"The output schema is not valid: {error}") from None

    def instruction(self) -> CustomMessage:
        text = (
            "A program reads your final reply. It must be only JSON, with no text around it, "
            f"that matches this JSON Schema:\n{msgspec.json.encode(self._schema.source).decode()}"
        )
        return CustomMessage("output_schema", text)

    def accept(self, outcome: Outcome) -> str | None:
        """Give the outcome the value of its text. If that does not match, returns what is wrong."""
        text = unfenced(outcome.text).strip()
        try:
            value = msgspec.json.decode(text)
            if mismatch := self._schema.mismatch(value):
                return mismatch
            if self._type:
                value = msgspec.json.decode(text, type=self._type, dec_hook=decode_custom)
        except msgspec.ValidationError as error:
            return str(error)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            return f"it is not one JSON value and nothing else ({error})"
        outcome.text = text
        outcome.output = value
        return None


def is_json(reply: str) -> bool:
    try:
        msgspec.json.decode(unfenced(reply))
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return False
    return True
