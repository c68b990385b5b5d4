"""Reading `settings.toml`: the user's, then the project's, then what the caller passed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tenon.core.errors import TenonError, UsageError
from tenon.core.paths import tenon_home
from tenon.core.settings import Settings
from tenon.core.setup_files import read_text
from tenon.core.spelling import did_you_mean


def load_settings(root: Path, trusted: bool, overrides: Mapping[str, Any]) -> Settings:
    """An untrusted project adds nothing but its deny rules."""
    user_file = tenon_home() / "settings.toml"
    project_file = root / ".tenon" / "settings.toml"
    table = _checked(_read(user_file), user_file)
    if project_file != user_file:
        project = _read(project_file)
        table = _merged(table, _checked(project if trusted else _denials(project), project_file))
    try:
        return _convert(_merged(table, overrides))
    except TenonError as error:
        raise UsageError(str(error)) from None


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except (RecursionError, tomllib.TOMLDecodeError) as error:
        raise TenonError(f"{path}: {error}") from None


def _denials(table: dict[str, Any]) -> dict[str, Any]:
    permissions = table.get("permissions")
    return {"permissions": {"deny": permissions.get("deny", [])}} if isinstance(permissions, dict) else {}


def _checked(table: dict[str, Any], path: Path) -> dict[str, Any]:
    try:
        _convert(table)
    except TenonError as error:
        raise TenonError(f"{path}: {error}") from None
    return table


def _convert(table: Mapping[str, Any]) -> Settings:
    for key in table.keys() - Settings.__struct_fields__:
        raise TenonError(f"There is no setting {key!r}.{did_you_mean(key, Settings.__struct_fields__)}")
    try:
        return msgspec.convert(table, Settings) if table else Settings()
    except msgspec.ValidationError as error:
        raise TenonError(str(error).replace("- at `$.", "for the setting `")) from None


def _merged(base: Mapping[str, Any], over: Mapping[str, Any], add_lists: bool = False) -> dict[str, Any]:
    """Tables merge and values are replaced, but permission rules add up, so that no layer lifts a denial."""
    merged = dict(base)
    for key, value in over.items():
        earlier = merged.get(key)
        if isinstance(earlier, dict) and isinstance(value, Mapping):
            value = _merged(earlier, value, key == "permissions")
        elif (add_lists or key == "add_dirs") and isinstance(earlier, list) and isinstance(value, list):
            value = earlier + value
        merged[key] = value
    return merged
