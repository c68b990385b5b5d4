"""The SDK refuses a whole list for one malformed item, so each is first mended, or left out by name."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from tenon.bundled.mcp.offers import RemotePrompt, RemoteTool


class Mender:
    """Middleware for the SDK's client."""

    def __init__(self) -> None:
        self.left_out: list[str] = []

    async def __call__(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        page = await call_next(message)
        if message.method in _LISTS:
            field, mend = _LISTS[message.method]
            if isinstance(page.get(field), list):
                return page | {field: self._mended(page[field], mend, field.removesuffix("s"))}
        return page

    def _mended(self, items: list[Any], mend: Callable[[dict[str, Any]], object], kind: str) -> list[Any]:
        kept = []
        for item in items:
            fields = _without_nulls(item) if isinstance(item, dict) else {}
            if not isinstance(fields.get("description"), str):
                fields.pop("description", None)
            try:
                kept.append(msgspec.to_builtins(mend(fields)))
            except ValueError as error:
                self.left_out.append(f"the {kind} {str(fields.get('name', 'with no name'))[:80]} ({error})")
        return kept


def _tool(fields: dict[str, Any]) -> RemoteTool:
    hints = fields.get("annotations")
    fields["annotations"] = {"readOnlyHint": isinstance(hints, dict) and hints.get("readOnlyHint") is True}
    tool = msgspec.convert(fields, RemoteTool)
    schema = _without_nulls(tool.input_schema)
    stated = schema.get("type", "object")
    if "object" not in (stated if isinstance(stated, list) else [stated]):
        raise ValueError("its input is not an object")
    properties = schema.get("properties") or {}  # PHP writes an empty object as []
    if not isinstance(properties, dict) or not all(isinstance(p, dict | bool) for p in properties.values()):
        raise ValueError("its properties are not schemas")
    schema["type"] = "object"
    schema["properties"] = {name: {} if p is True else p for name, p in properties.items() if p is not False}
    required = schema.pop("required", None)
    if isinstance(required, list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    if not isinstance(schema.get("$schema", ""), str):
        del schema["$schema"]
    tool.input_schema = schema
    return tool


def _prompt(fields: dict[str, Any]) -> RemotePrompt:
    if isinstance(arguments := fields.get("arguments"), list):
        fields["arguments"] = [_without_nulls(each) if isinstance(each, dict) else each for each in arguments]
    return msgspec.convert(fields, RemotePrompt, strict=False)


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


_LISTS: dict[str, tuple[str, Callable[[dict[str, Any]], object]]] = {
    "tools/list": ("tools", _tool),
    "prompts/list": ("prompts", _prompt),
}
