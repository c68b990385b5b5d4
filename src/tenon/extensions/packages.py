"""Installing and removing extensions. Each gets a folder of its own, which appears whole or not at all."""

import re
import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.findings import Finding
from tenon.core.hook_config import read_hooks
from tenon.core.paths import make_private
from tenon.core.setup_files import read_json, read_markdown
from tenon.core.spelling import did_you_mean
from tenon.extensions import discovery, installers, plugins
from tenon.extensions.resource_files import LABELS, Place, read_resources

RESOURCE_KINDS = ("extensions", "skills", "prompts", "themes", "agents")
SOURCE_FILE = "source.txt"


class Installed(Struct):
    name: str
    taken: list[str] = []
    left: list[str] = []  # what Tenon has no use for, or cannot read


def install(source: str, in_place: bool = False, plugin: str | None = None) -> Installed:
    """Install from a path, git URL or package name. With `in_place`, only what the path depends on."""
    packages = make_private(discovery.packages_folder())
    with tempfile.TemporaryDirectory(dir=packages, prefix=".") as scratch:
        staged = Path(scratch, "staged")
        staged.mkdir()
        local = Path(source).expanduser()
        if in_place:
            installed = Installed(discovery.named_source(local).name)
            installers.install_requirements(_declared_by([discovery.named_source(local)]), staged / "lib")
        else:
            installed = _stage(source, plugin, staged, Path(scratch))
        (staged / SOURCE_FILE).write_text(str(local.resolve() if local.exists() else source), "utf-8")
        installed.name = re.sub(r"[^\w.-]+", "-", installed.name).strip(".-") or "extension"
        target = packages / installed.name
        if target.exists():
            target.rename(Path(scratch, "replaced"))
        staged.rename(target)
        return installed


def remove(name: str) -> Path:
    """By its name, or by the source that it was installed from."""
    packages = discovery.installed_packages()
    spellings = {_canonical(name), _canonical(name.removesuffix(".py"))}
    for package in packages:
        if _canonical(package.name) in spellings or source_of(package) in (name, str(Path(name).resolve())):
            shutil.rmtree(package)
            return package
    hint = did_you_mean(name, (package.name for package in packages))
    raise TenonError(f"`tenon install` has installed nothing called {name!r}.{hint}")


def source_of(package: Path) -> str:
    file = package / SOURCE_FILE
    return file.read_text("utf-8-sig") if file.is_file() else ""


def _stage(source: str, plugin: str | None, staged: Path, scratch: Path) -> Installed:
    path = Path(source).expanduser()
    if _is_git(source, path):
        path = installers.clone(source, scratch / "clone")
    if not path.exists():
        return _stage_by_name(source, staged)
    path = path.resolve()
    if path.name.lower() == "skill.md":
        path = path.parent
    if plugin or plugins.is_plugin(path):
        name, unused = plugins.stage_plugin(path, plugin, staged / "plugin", scratch)
        installed = Installed(name, left=[f"its {what}: Tenon has none" for what in unused])
    elif skill := next(path.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), None):
        installed = Installed(str(read_markdown(skill)[0].get("name") or path.name))
        installers.copy_folder(path, staged / "skills" / path.name.lstrip("."))
    else:
        installed = Installed(_stage_path(path, staged))
    _take_stock(staged, installed)
    return installed


def _take_stock(staged: Path, installed: Installed) -> None:
    def note(finding: Finding) -> None:
        installed.left.append(finding.describe(staged).replace(" plugin/", " ", 1))

    plugin = staged / "plugin"
    installed.taken += [f"extension {each.name}" for each in discovery.sources_in(staged / "extensions")]
    installed.taken += [f"extension {each.name}" for each in discovery.entry_points([str(staged / "lib")])]
    installed.taken += [f"theme {each.stem}" for each in staged.glob("themes/*.json")]
    for kind, label in LABELS.items():
        places = [Place(staged / kind), Place(plugin / ("commands" if kind == "prompts" else kind), True)]
        installed.taken += [f"{label} {each.name}" for each in read_resources(kind, places, None, note)]
    if (plugin / plugins.SERVERS).exists():
        servers = read_json(plugin / plugins.SERVERS).get("mcpServers") or {}
        installed.taken += [f"MCP server {name}" for name in servers]
    if (plugin / plugins.HOOKS).exists():
        hooks = read_hooks(read_json(plugin / plugins.HOOKS).get("hooks"))
        installed.taken += [f"hook on {hook.event}: {hook.command}" for hook in hooks.usable]
        installed.left += hooks.unused + hooks.broken
    if plugin.exists() and not installed.taken:
        raise TenonError(
            f"{installed.name} has nothing that Tenon can use. {'; '.join(installed.left)}".strip()
        )


def _stage_by_name(source: str, staged: Path) -> Installed:
    if (
        source.startswith(("-", ".", "~"))
        or source.endswith(".py")
        or ("/" in source and "://" not in source)
    ):
        raise TenonError(f"{source} does not exist")
    installed = Installed(_stage_distribution(source, staged))
    _take_stock(staged, installed)
    return installed


def _is_git(source: str, path: Path) -> bool:
    if path.exists():
        return (path / "HEAD").is_file() and (path / "objects").is_dir()
    is_url = bool(re.match(r"(git\+)?(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:", source))
    return is_url and not source.endswith((".whl", ".tar.gz", ".zip"))


def _stage_path(path: Path, staged: Path) -> str:
    if path.is_file() and path.suffix.lower() != ".py":
        return _stage_distribution(str(path), staged)
    if path.is_dir() and _names_entry_points(path):
        return _stage_distribution(str(path), staged)
    extensions = staged / "extensions"
    if path.is_file():
        extensions.mkdir()
        shutil.copyfile(path, extensions / f"{path.stem.lstrip('._')}.py")
    elif discovery.folder_entry(path):
        installers.copy_folder(path, extensions / path.name.lstrip("._"))
    elif kinds := [kind for kind in RESOURCE_KINDS if (path / kind).is_dir()]:
        for kind in kinds:
            installers.copy_folder(path / kind, staged / kind, within=path)
    elif any(map(_defines_setup, path.glob("*.py"))):
        extensions.mkdir()
        for file in path.glob("*.py"):
            if file.name.startswith("_") or _defines_setup(file):
                shutil.copyfile(file, extensions / file.name)
    else:
        raise TenonError(
            f"{path.name} holds no extension, skill or plugin: no setup(ctx), SKILL.md or entry point"
        )
    requirements = _declared_by(discovery.sources_in(extensions)) + installers.project_requirements(path)
    installers.install_requirements(requirements, staged / "lib")
    return path.stem if path.is_file() else path.name


def _stage_distribution(requirement: str, staged: Path) -> str:
    library = staged / "lib"
    name, requirements = installers.install_alone(requirement, library)
    if not any(discovery.entry_points([str(library)])):
        raise TenonError(f"{name} is no extension: it has no entry point in {discovery.ENTRY_POINT_GROUP!r}")
    installers.install_requirements(requirements, library)
    return name


def _declared_by(sources: list[discovery.ExtensionSource]) -> list[str]:
    paths = [source.path for source in sources if source.path]
    files = [discovery.folder_entry(path) if path.is_dir() else path for path in paths]
    return [each for file in files if file for each in installers.script_requirements(file)]


def _names_entry_points(folder: Path) -> bool:
    files = [folder / name for name in ("pyproject.toml", "setup.cfg", "setup.py")]
    return any(file.is_file() and discovery.ENTRY_POINT_GROUP.encode() in file.read_bytes() for file in files)


def _defines_setup(file: Path) -> bool:
    return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?(async )?def setup\(", file.read_bytes()))


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
