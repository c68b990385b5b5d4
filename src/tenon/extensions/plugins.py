"""Claude plugins and their marketplaces, as `tenon install` takes them."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from tenon.core.errors import TenonError
from tenon.core.setup_files import read_json
from tenon.core.spelling import did_you_mean
from tenon.extensions import installers

MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
HOOKS = "hooks/hooks.json"
SERVERS = ".mcp.json"
_FOLDERS = ("commands", "agents", "skills")
_UNUSED = {
    "lspServers": "language servers",
    ".lsp.json": "language servers",
    "outputStyles": "output styles",
    "output-styles": "output styles",
    "monitors": "monitors",
    "themes": "themes",
    "settings.json": "settings",
    "userConfig": "options to fill in",
    "bin": "programs for the PATH",
}
_LISTED = 30


def is_plugin(folder: Path) -> bool:
    """A manifest is optional: a plugin is also known by the folders that only plugins have."""
    is_package = any(
        (folder / name).exists() for name in ("extensions", "prompts", "__init__.py", "extension.py")
    )
    signs = (MANIFEST, MARKETPLACE, *(() if is_package else ("commands", HOOKS)))
    return any((folder / name).exists() for name in signs)


def stage_plugin(folder: Path, chosen: str | None, target: Path, scratch: Path) -> tuple[str, list[str]]:
    """Copy a plugin to `target`, in the standard layout. Returns its name and what Tenon has no use for."""
    entry: dict[str, Any] = {}
    if (folder / MARKETPLACE).exists() and (chosen or not (folder / MANIFEST).exists()):
        marketplace = read_json(folder / MARKETPLACE)
        entry = _entry(marketplace, chosen)
        folder = _fetch(entry, marketplace, folder, scratch)
    elif chosen:
        raise TenonError(f"{folder.name} is not a marketplace: it has no {MARKETPLACE}")
    manifest = (read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}) | entry
    installers.copy_folder(folder, target)
    for kind in _FOLDERS:
        _gather_folder(kind, manifest, folder, target)
    _gather_json("hooks", HOOKS, manifest, target)
    _gather_json("mcpServers", SERVERS, manifest, target)
    unused = {what for key, what in _UNUSED.items() if key in manifest or (folder / key).exists()}
    return str(manifest.get("name") or folder.name), sorted(unused)


def _entry(marketplace: dict[str, Any], chosen: str | None) -> dict[str, Any]:
    listed = marketplace.get("plugins")
    entries = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    by_name = {str(each.get("name")): each for each in entries}
    if not by_name:
        raise TenonError(f"{MARKETPLACE} lists no plugins")
    if chosen is None and len(by_name) == 1:
        return entries[0]
    if chosen is None:
        names = ", ".join(list(by_name)[:_LISTED]) + (", …" if len(by_name) > _LISTED else "")
        raise TenonError(
            f"That is a marketplace. Choose one of its {len(by_name)} plugins with --plugin: {names}"
        )
    if chosen not in by_name:
        raise TenonError(f"The marketplace has no plugin {chosen!r}.{did_you_mean(chosen, by_name)}")
    return by_name[chosen]


def _fetch(entry: dict[str, Any], marketplace: dict[str, Any], folder: Path, scratch: Path) -> Path:
    source = entry.get("source", ".")
    if isinstance(source, str):
        metadata = marketplace.get("metadata")
        base = metadata.get("pluginRoot", ".") if isinstance(metadata, dict) else "."
        return _inside(folder, source if source.startswith(".") else f"{base}/{source}")
    kind = source.get("source") if isinstance(source, dict) else None
    if kind not in ("url", "git-subdir", "github"):
        raise TenonError(
            f"The plugin {entry.get('name')} comes from {kind!r}; only paths and git are understood"
        )
    url = str(source.get("url") or source.get("repo"))
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", url):
        url = f"https://github.com/{url}.git"
    revision = source.get("sha") or source.get("ref")
    clone = installers.clone(f"{url}@{revision}" if revision else url, scratch / "plugin")
    return _inside(clone, str(source.get("path", ".")))


def _inside(folder: Path, name: str) -> Path:
    path = Path(os.path.realpath(folder / name.replace("${CLAUDE_PLUGIN_ROOT}", ".").replace("\0", "")))
    if not path.is_relative_to(folder.resolve()):
        raise TenonError(f"The plugin names {name}, which is outside its own folder")
    if not path.exists():
        raise TenonError(f"The plugin names {name}, which does not exist")
    return path


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _gather_folder(kind: str, manifest: dict[str, Any], folder: Path, target: Path) -> None:
    """A manifest that lists its skills, commands or agents means those, and not all that lie beside them."""
    paths = [_inside(folder, name) for name in _as_list(manifest.get(kind)) if isinstance(name, str)]
    if kind == "skills" and not paths and (folder / "SKILL.md").exists() and not (folder / kind).exists():
        paths = [folder.resolve()]
    if any(path.is_relative_to(folder.resolve() / kind) for path in paths):
        shutil.rmtree(target / kind, ignore_errors=True)
    for path in paths:
        (target / kind).mkdir(exist_ok=True)
        if path.is_file():
            shutil.copyfile(path, target / kind / path.name)
        else:
            is_one_skill = kind == "skills" and (path / "SKILL.md").exists()
            installers.copy_folder(path, target / kind / (path.name if is_one_skill else ""), within=folder)


def _gather_json(key: str, name: str, manifest: dict[str, Any], target: Path) -> None:
    """Hooks and servers may be in their usual file, others or the manifest, with or without `key`."""
    sources = [*([name] if (target / name).exists() else []), *_as_list(manifest.get(key))]
    files = dict.fromkeys(_inside(target, each) for each in sources if isinstance(each, str))
    merged: dict[str, Any] = {}
    for content in [*map(read_json, files), *(each for each in sources if isinstance(each, dict))]:
        table = content.get(key, content)
        for item, value in table.items() if isinstance(table, dict) else ():
            earlier = merged.get(item)
            merged[item] = earlier + value if isinstance(earlier, list) and isinstance(value, list) else value
    if merged:
        (target / name).parent.mkdir(exist_ok=True)
        (target / name).write_text(json.dumps({key: merged}, indent=2), "utf-8")
