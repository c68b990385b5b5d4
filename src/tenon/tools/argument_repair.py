"""Reading a model's arguments generously, but only where just one meaning is possible."""

from typing import Any

import msgspec

from tenon.core.errors import TenonError
from tenon.core.spelling import did_you_mean

# What other agents call the same thing; models trained there bring the names along.
_SYNONYMS = {
    "path": ("filepath", "file", "filename", "directory", "dir"),
    "command": ("cmd",),
    "content": ("contents", "filetext"),
    "old": ("oldstring", "oldstr", "oldtext"),
    "new": ("newstring", "newstr", "newtext"),
    "patch": ("input",),
    "pattern": ("regex",),
    "glob": ("include",),
    "ignore_case": ("i", "caseinsensitive"),
}
_COMMENTARY = ("description", "explanation")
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
    properties, required = schema["properties"], schema.get("required", ())
    if closed and not given.keys() <= properties.keys():
        given = _renamed(given, properties)
    return {
        name: repaired(value, properties.get(name), closed=closed)
        for name, value in given.items()
        if value is not None or name in required or _nullable(properties.get(name))
    }


def _nullable(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    return "null" in schema.get("type", ()) or any(map(_nullable, schema.get("anyOf", ())))


def _renamed(given: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in given.items() if name in properties}
    strays = {}
    for name, value in given.items():
        if name in properties or name in _COMMENTARY or value is None:
            continue
        meant = _meaning(name, properties)
        if meant and meant not in known:
            known[meant] = value
        else:
            strays[name] = value
    if not strays:
        return known
    for name, schema in properties.items():  # one item's fields, given in place of a list of such items
        fields = schema.get("items", {}).get("properties", {})
        if not known.get(name) and any(_meaning(stray, fields) for stray in strays):
            return known | {name: [strays]}
    stray = next(iter(strays))
    hint = did_you_mean(stray, properties.keys() - known.keys())
    raise TenonError(f"There is no argument {stray!r}; there are: {', '.join(properties) or 'none'}.{hint}")


def _meaning(name: str, properties: dict[str, Any]) -> str | None:
    bare = _bare(name)
    return next((each for each in properties if bare in (_bare(each), *_SYNONYMS.get(each, ()))), None)


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
