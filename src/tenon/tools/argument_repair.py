"""Reading a model's arguments generously, but only where just one meaning is possible."""

from typing import Any

import msgspec

from tenon.core.errors import TenonError
from tenon.core.spelling import did_you_mean
from tenon.tools.foreign_names import command_line, converted, own_argument_name

_WRAPPERS = ("arguments", "parameters", "params", "args", "input")
_JSON_FILES = (
    ".json",
    ".jsonc",
    ".json5",
    ".ipynb",
    ".geojson",
    ".webmanifest",
    ".babelrc",
    ".eslintrc",
    ".prettierrc",
)
_JSON_TYPES: dict[str, Any] = {
    "array": (list, dict),
    "object": dict,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
}


def repaired(value: Any, schema: Any, *, closed: bool) -> Any:
    """A copy of `value` with the usual slips put right. If `closed`, a name the schema lacks is an error."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if not isinstance(kind, str):
        return value
    if isinstance(value, str) and kind in _JSON_TYPES:
        value = _from_json(value, kind)
    if kind == "array" and (isinstance(value, dict) or _is_choice(value, schema.get("items"))):
        value = [value]
    if kind == "array" and isinstance(value, list):
        return [repaired(item, schema.get("items"), closed=closed) for item in value]
    if kind == "object" and isinstance(value, dict) and "properties" in schema:
        return _repaired_object(value, schema, closed)
    return value


def _is_choice(value: Any, schema: Any) -> bool:
    return isinstance(schema, dict) and value in schema.get("enum", ())


def _from_json(text: str, kind: str) -> Any:
    try:
        value = msgspec.json.decode(text.lower() if kind == "boolean" else text)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return text
    return value if isinstance(value, _JSON_TYPES[kind]) else text


def _repaired_object(given: dict[str, Any], schema: dict[str, Any], closed: bool) -> dict[str, Any]:
    properties = schema["properties"]
    required = schema.get("required", ())
    if closed and not given.keys() <= properties.keys():
        given = _renamed(_unwrapped(given), properties)
    texts = [
        name
        for name in given
        if isinstance(properties.get(name), dict) and properties[name].get("type") == "string"
    ]
    given = given | {name: _as_text(name, given[name], given) for name in texts}
    return {
        name: repaired(value, properties.get(name), closed=closed)
        for name, value in given.items()
        if value is not None or name in required or _nullable(properties.get(name))
    }


def _unwrapped(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments may come inside one more object, perhaps as its JSON."""
    (name, value), *others = given.items()
    inner = _from_json(value, "object") if isinstance(value, str) else value
    return inner if name in _WRAPPERS and isinstance(inner, dict) and not others else given


def _nullable(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    return "null" in schema.get("type", ()) or any(map(_nullable, schema.get("anyOf", ())))


def _renamed(given: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in given.items() if name in properties}
    others = {}
    for name, value in given.items():
        if name in properties or value is None:
            continue
        meant = own_argument_name(name, properties)
        if meant and meant not in known:
            known[meant] = value
        else:
            others[name] = value
    unknown = {}
    for name, value in others.items():
        arguments = converted(name, value, known, properties)
        if arguments is None:
            unknown[name] = value
        else:
            known |= arguments
    if not unknown:
        return known
    for name, schema in properties.items():  # one item's fields, given in place of a list of such items
        fields = schema.get("items", {}).get("properties", {})
        if not known.get(name) and any(own_argument_name(each, fields) for each in unknown):
            return known | {name: [unknown]}
    name = next(iter(unknown))
    hint = did_you_mean(name, properties.keys() - known.keys())
    raise TenonError(f"There is no argument {name!r}; there are: {', '.join(properties) or 'none'}.{hint}")


def _as_text(name: str, value: Any, given: dict[str, Any]) -> Any:
    """The text that another kind of value stands for, where there can be no doubt of it."""
    if type(value) is int:
        return str(value)
    if name == "command" and isinstance(value, list) and all(isinstance(word, str) for word in value):
        return command_line(value)
    is_json_file = str(given.get("path")).lower().endswith(_JSON_FILES)
    if name == "content" and is_json_file and isinstance(value, dict | list):
        return msgspec.json.format(msgspec.json.encode(value), indent=2).decode() + "\n"
    return value
