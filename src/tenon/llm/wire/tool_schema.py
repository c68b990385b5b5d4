"""A tool's parameters as every provider takes them: one object, with no alternatives at its root."""

from typing import Any

from tenon.llm.codec import Json

_BRANCHING = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_ROOT = frozenset({*_BRANCHING, "$ref", "not", "enum", "const", "if", "then", "else"})
_MOST_DEPTH = 4  # a schema may refer to itself


def plain_schema(schema: Json) -> Json:
    """It allows whatever `schema` does, and maybe more. The tool still checks what it is given."""
    if schema.get("type") == "object" and "properties" in schema and _REFUSED_AT_ROOT.isdisjoint(schema):
        return schema
    properties, required = _fold(schema, schema, _MOST_DEPTH)
    plain = {key: value for key, value in schema.items() if key not in _REFUSED_AT_ROOT and key != "required"}
    plain["type"] = "object"
    plain["properties"] = {
        name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in properties.items()
    }
    return plain | ({"required": sorted(required)} if required else {})


def _fold(schema: Any, root: Json, depth: int) -> tuple[dict[str, list[Any]], set[str]]:
    """The forms that each property may take, and the names that are required in every case."""
    if not isinstance(schema, dict) or not depth:
        return {}, set()
    own = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    properties = {name: [form] for name, form in own.items()}
    required = {name for name in _list(schema, "required") if isinstance(name, str)}
    for keyword in _BRANCHING:
        branches = _list(schema, keyword)
        if keyword == "allOf" and "$ref" in schema:
            branches = [*branches, _target(str(schema["$ref"]), root)]
        folded = [_fold(branch, root, depth - 1) for branch in branches]
        for theirs, _ in folded:
            for name in [name for name in theirs if name not in own]:
                forms = properties.setdefault(name, [])
                forms += [form for form in theirs[name] if form not in forms]
        if needs := [names for _, names in folded]:
            required |= set.union(*needs) if keyword == "allOf" else set.intersection(*needs)
    return properties, required


def _list(schema: Json, keyword: str) -> list[Any]:
    return value if isinstance(value := schema.get(keyword), list) else []


def _target(reference: str, root: Json) -> Any:
    found: Any = root
    for step in reference.removeprefix("#/").split("/"):
        found = found.get(step) if isinstance(found, dict) else None
    return found
