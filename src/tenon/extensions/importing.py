"""Importing an extension afresh, from its source as it is now.

Python's own bytecode cache will not do. It misses an edit made within a second of the last, and it would run
a `.pyc` that a project shipped in place of the source that the user trusted.
"""

import marshal
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from types import CodeType, ModuleType
from zlib import crc32

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.extensions.discovery import FOLDER_ENTRIES, ExtensionSource, Setup, folder_entry

PREFIX = "tenon_extension_"
_numbers = count()


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        name = f"{crc32(os.fsencode(self.path)):08x}.{sys.implementation.cache_tag}"
        cache = f"{tenon_home()}/cache/extensions/{name}"
        with suppress(OSError, EOFError, ValueError, TypeError):
            path, cached_source, code = marshal.loads(self.get_data(cache))
            if (path, cached_source) == (self.path, source) and isinstance(code, CodeType):
                return code
        compiled = compile(source, self.path, "exec", dont_inherit=True)
        with suppress(OSError):
            write_private(Path(cache), marshal.dumps((self.path, source, compiled)))
        return compiled


class _SubmoduleFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PREFIX) else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


def import_setup(source: ExtensionSource, again: bool) -> tuple[Setup, str | None]:
    """The extension's `setup`, and the name of the module to `forget` when it is unloaded."""
    if source.setup:
        return source.setup, None
    if again:
        invalidate_caches()
    if source.path:
        module = _import_path(source.path)
        function = "setup"
    else:
        name, _, function = str(source.module).partition(":")
        if again and not source.bundled:
            forget(name)
        module = import_module(name)
    setup = getattr(module, function or "setup", None)
    if not callable(setup):
        raise TenonError(f"{source.path or source.module} has no function {function or 'setup'}(ctx)")
    return setup, module.__name__ if source.path else None


def forget(module: str) -> None:
    for name in [name for name in sys.modules if name == module or name.startswith(f"{module}.")]:
        del sys.modules[name]


def _import_path(path: Path) -> ModuleType:
    is_folder = path.is_dir()
    file = folder_entry(path) if is_folder else path
    if file is None:
        raise TenonError(f"{path} holds neither {' nor '.join(FOLDER_ENTRIES)}")
    if not file.is_file():
        raise TenonError(f"{path} does not exist")
    if _SubmoduleFinder not in sys.meta_path:
        sys.meta_path.insert(0, _SubmoduleFinder)
    name = f"{PREFIX}{next(_numbers)}"
    # As a package, so that `from . import _helpers` works in a single file too.
    spec = spec_from_file_location(
        name, file, loader=_Loader(name, str(file)), submodule_search_locations=[str(file.parent)]
    )
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        forget(name)
        raise
    return module
