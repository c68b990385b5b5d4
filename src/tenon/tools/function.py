"""Turning a Python function into a tool."""

import asyncio
import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import msgspec

from tenon.core.errors import TenonError, UsageError
from tenon.core.messages import Image
from tenon.core.threads import in_thread
from tenon.tools.argument_repair import repaired
from tenon.tools.schema import Argument, JsonSchema, arguments_of, decode_custom, schema_of, split_docstring
from tenon.tools.tool import Tool, ToolResult, ToolRun


def tool_from_function(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    label: str = "",
    parameters: Mapping[str, Any] | None = None,
    read_only: bool = False,
    inject: Mapping[str, object] = {},
) -> Tool:
    """The schema comes from the signature, unless `parameters` gives it as JSON Schema.

    A parameter named `run` receives the `ToolRun`, and those named in `inject` receive its values.
    """
    name = name or getattr(function, "__name__", "")
    if not (
        name and len(name) <= 64 and name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()
    ):
        raise UsageError(f"A tool's name is 1 to 64 letters, digits, '_' or '-', not {name!r}.")
    if parameters is not None and not (
        isinstance(parameters, Mapping) and parameters.get("type", "object") == "object"
    ):
        raise UsageError(f"The parameters of {name} must be a JSON Schema of type 'object'.")
    summary, descriptions = split_docstring(getattr(function, "func", function).__doc__ or "")
    signature = inspect.signature(function)
    supplied = {"run", *inject} & signature.parameters.keys()
    reader: _Signature | _GivenSchema
    if parameters is None:
        reader = _Signature(arguments_of(function, signature, supplied), descriptions)
    else:
        reader = _GivenSchema({"type": "object", **parameters}, signature, supplied)

    def validate(arguments: dict[str, Any]) -> None:
        """Repairs them in place, so that guards judge what will really run."""
        checked = reader.checked(arguments)
        arguments.clear()
        arguments.update(checked)

    async def execute(arguments: dict[str, Any], run: ToolRun) -> ToolResult:
        keywords = reader.keywords(arguments) | {each: inject.get(each, run) for each in supplied}
        if inspect.iscoroutinefunction(function):
            return _as_result(await function(**keywords))
        if "run" in supplied:
            keywords["run"] = _usable_from_threads(run)
        value = await in_thread(partial(function, **keywords))
        return _as_result(await value if inspect.isawaitable(value) else value)

    return Tool(
        name=name,
        description=description or summary,
        parameters=reader.schema,
        execute=execute,
        validate=validate,
        label=label,
        read_only=read_only,
    )


class _Signature:
    """Arguments checked against, and converted to, the function's own types."""

    def __init__(self, arguments: list[Argument], descriptions: dict[str, str]) -> None:
        self._arguments = arguments
        self.schema = schema_of(arguments, descriptions)

    @cached_property
    def _struct(self) -> type[msgspec.Struct]:
        fields = [
            (each.name, each.type, msgspec.NODEFAULT if each.default is msgspec.NODEFAULT else msgspec.UNSET)
            for each in self._arguments
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True)

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = repaired(arguments, self.schema, closed=True)
        self._convert(arguments)
        return dict(arguments)

    def keywords(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = repaired(arguments, self.schema, closed=True)
        converted = self._convert(arguments)
        return {name: getattr(converted, name) for name in arguments}

    def _convert(self, arguments: dict[str, Any]) -> msgspec.Struct:
        try:
            return msgspec.convert(arguments, self._struct, strict=False, dec_hook=decode_custom)
        except msgspec.ValidationError as error:
            raise _invalid(
                str(error).replace("Object missing", "Missing").replace(" - at `$.", " at `")
            ) from error


class _GivenSchema:
    """Arguments checked against a given schema, then passed as keywords or as one dict."""

    def __init__(self, schema: dict[str, Any], signature: inspect.Signature, supplied: set[str]) -> None:
        self.schema = schema
        own = [each for name, each in signature.parameters.items() if name not in supplied]
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in own)
        self._names = [each.name for each in own]
        self._as_dict = (
            len(own) == 1 and not self._takes_any and own[0].name not in schema.get("properties", ())
        )

    def checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = repaired(arguments, self.schema, closed=False)
        if mismatch := JsonSchema(self.schema).mismatch(arguments):
            raise _invalid(mismatch)
        return dict(arguments)

    def keywords(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = self.checked(arguments)
        if self._as_dict:
            return {self._names[0]: arguments}
        return {name: value for name, value in arguments.items() if self._takes_any or name in self._names}


def _invalid(reason: str) -> TenonError:
    return TenonError(f"Invalid arguments: {reason}.")


def _usable_from_threads(run: ToolRun) -> ToolRun:
    loop = asyncio.get_running_loop()

    def update(text: str) -> None:
        loop.call_soon_threadsafe(run.update, text)

    return msgspec.structs.replace(run, update=update)


def _as_result(value: object) -> ToolResult:
    if isinstance(value, ToolResult):
        return value
    if isinstance(value, Image):
        return ToolResult("An image.", images=[value])
    if value is None:
        return ToolResult("Done.")
    return ToolResult(value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode())
