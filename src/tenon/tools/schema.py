"""A tool's description and JSON Schema, read from its function."""

import inspect
import re
from collections.abc import Callable, Container, Mapping
from functools import cached_property
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import NODEFAULT, Struct

from tenon.core.errors import TenonError, UsageError

_PLAIN: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


class Argument(Struct):
    name: str
    type: Any
    default: Any  # NODEFAULT if it is required


class JsonSchema:
    def __init__(self, source: Mapping[str, Any]) -> None:
        self.source = dict(source)

    @cached_property
    def _validator(self) -> Any:
        from jsonschema.validators import validator_for
        from referencing import Registry

        # An empty registry, so that a `$ref` to a URL is never fetched.
        return validator_for(self.source)(self.source, registry=Registry())

    def check_itself(self) -> None:
        from jsonschema.exceptions import SchemaError

        try:
            self._validator.check_schema(self.source)
        except SchemaError as error:
            raise TenonError(_reason(error)) from None
        except (AttributeError, RecursionError):  # a `$schema` that is no text, or nesting without end
            raise TenonError("it is malformed, or nested too deeply") from None

    def mismatch(self, value: object) -> str | None:
        """What is most wrong with the value, if anything is."""
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        try:
            error = best_match(self._validator.iter_errors(value))
        except Unresolvable as missing:
            raise TenonError(f"The JSON Schema refers to {missing.ref!r}, which is not in it.") from None
        return _reason(error) if error else None


def _reason(error: Any) -> str:
    place = f" at `{error.json_path.removeprefix('$.')}`" if error.absolute_path else ""
    return f"{error.message[-300:]}{place}"


def arguments_of(
    function: Callable[..., Any], signature: inspect.Signature, skip: Container[str]
) -> list[Argument]:
    """The parameters that the model fills in. Those in `skip` may have annotations that do not resolve."""
    scope = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    return [
        Argument(name, _type_of(each, scope), NODEFAULT if each.default is each.empty else each.default)
        for name, each in signature.parameters.items()
        if name not in skip and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _type_of(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    if parameter.annotation is parameter.empty:
        return type(parameter.default) if type(parameter.default) in _PLAIN else Any
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    try:
        return eval(parameter.annotation, scope)  # what typing.get_type_hints does, for one name
    except Exception as error:
        raise UsageError(f"The type of the parameter {parameter.name!r} is unknown: {error}") from error


def schema_of(arguments: list[Argument], descriptions: dict[str, str]) -> dict[str, Any]:
    properties = {}
    for argument in arguments:
        try:
            schema = properties[argument.name] = _parameter_schema(argument.type)
        except TypeError as error:
            raise UsageError(
                f"The parameter {argument.name!r} has a type that JSON cannot carry: {argument.type!r}"
            ) from error
        if argument.name in descriptions:
            schema.setdefault("description", descriptions[argument.name])
        if type(argument.default) in _PLAIN and argument.default:
            schema["default"] = argument.default
    required = [argument.name for argument in arguments if argument.default is NODEFAULT]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _parameter_schema(kind: Any) -> dict[str, Any]:
    """Common types are spelled out here because it is much faster, and every start pays for it."""
    if isinstance(kind, type) and kind in _PLAIN:
        return {"type": _PLAIN[kind]}
    origin = get_origin(kind)
    parts = get_args(kind)
    if origin is Annotated and isinstance(parts[-1], str):
        inner = Annotated[parts[:-1]] if len(parts) > 2 else parts[0]
        return _parameter_schema(inner) | {"description": parts[-1]}
    if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
        return _parameter_schema(parts[parts[0] is NoneType])
    if origin is Literal and all(type(part) is str for part in parts):
        return {"type": "string", "enum": sorted(parts)}
    if origin is list:
        return {"type": "array", "items": _parameter_schema(parts[0])}
    return schema_of_type(kind)


def schema_of_type(kind: Any) -> dict[str, Any]:
    """Raises `TypeError` for a type that JSON cannot carry."""
    schema = msgspec.json.schema(kind, schema_hook=_custom_schema)
    definitions = schema.pop("$defs", {})
    return dict(_inlined(schema, definitions))


def _custom_schema(kind: type) -> dict[str, Any]:
    if issubclass(kind, PurePath):
        return {"type": "string"}
    if hasattr(kind, "model_json_schema"):  # pydantic
        schema = kind.model_json_schema()
        return dict(_inlined(schema, schema.pop("$defs", {})))
    raise NotImplementedError


def decode_custom(kind: type, value: Any) -> Any:
    return kind.model_validate(value) if hasattr(kind, "model_validate") else kind(value)


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    """Several providers reject `$ref`, and an `enum` with no type. A recursive type becomes any object."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if isinstance(node.get("$ref"), str):
        name = node["$ref"].rpartition("/")[2]
        target = {
            key: value for key, value in (definitions[name] | node).items() if key not in ("$ref", "title")
        }
        return _inlined(target, definitions | {name: {"type": "object"}})
    if isinstance(node.get("enum"), list) and all(isinstance(value, str) for value in node["enum"]):
        node = {"type": "string"} | node
    return {key: _inlined(value, definitions) for key, value in node.items()}


def split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description, and what an `Args:` section says of each parameter."""
    text = inspect.cleandoc(docstring)
    if "Args:\n" not in text:
        return text, {}
    before, _, after = text.partition("Args:\n")
    section, *rest = re.split(r"\n(?=\S)", after, maxsplit=1)
    indent = section[: len(section) - len(section.lstrip(" "))]
    entries = re.split(rf"(?m)^{indent}(\w+)(?: ?\(.*?\))?:", section)[1:]
    descriptions = {
        name: " ".join(words.split()) for name, words in zip(entries[::2], entries[1::2], strict=True)
    }
    return "\n\n".join([before.strip(), *rest]).strip(), descriptions
