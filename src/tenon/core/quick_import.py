"""A short cut through Python's import system.

A start imports over three hundred small modules, and Python takes about as long to find and check one as to
run it: it lists folders, tries every kind of module, and works out the name of the bytecode file twice. For a
plain `.py` file in a known place, both names are known. All else, such as stale bytecode, is left to Python.
"""

import marshal
import os
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType

_STANDARD_LIBRARY = os.path.dirname(getattr(os, "__file__", ""))
_HEADER_BYTES = 16
_names: set[str] = set()


def import_quickly(names: Iterable[str]) -> None:
    """Take the short cut from now on for these packages' modules, and for these of the standard library."""
    # Not in a zip file, say, or under `python -O`.
    is_usual = isinstance(__spec__.loader, SourceFileLoader) and PathFinder in sys.meta_path
    if is_usual and __spec__.cached == _bytecode_file(os.path.dirname(__file__), "quick_import"):
        _names.update(names)
        if _DirectFinder not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), _DirectFinder)


class _DirectFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parts = name.split(".")
        parent = _STANDARD_LIBRARY if path is None else next(iter(path), "")
        if parts[0] not in _names or not parent:
            return None
        for folder, stem in ((parent, parts[-1]), (f"{parent}/{parts[-1]}", "__init__")):
            source = f"{folder}/{stem}.py"
            if os.access(source, os.R_OK):
                loader = _BytecodeLoader(name, source)
                spec = ModuleSpec(name, loader, origin=source)
                spec.has_location = True
                spec.cached = loader.bytecode_file = _bytecode_file(folder, stem)
                spec.submodule_search_locations = None if folder == parent else [folder]
                return spec
        return None


class _BytecodeLoader(SourceFileLoader):
    bytecode_file = ""

    def get_code(self, fullname: str) -> CodeType | None:
        try:
            with open(self.bytecode_file, "rb", buffering=0) as file:
                data = file.readall()
            is_current = data.startswith(_header_for(os.stat(self.path)))
        except OSError:
            is_current = False
        code: CodeType | None = marshal.loads(data[_HEADER_BYTES:]) if is_current else None
        if code and code.co_filename == self.path:  # it may have been compiled elsewhere, and moved
            return code
        return super().get_code(fullname)


def _bytecode_file(folder: str, stem: str) -> str:
    return f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"


def _header_for(source: os.stat_result) -> bytes:
    """How the bytecode of this source begins (PEP 552): no flags, then the source's time and size."""
    time = int(source.st_mtime) & 0xFFFFFFFF
    return MAGIC_NUMBER + bytes(4) + time.to_bytes(4, "little") + source.st_size.to_bytes(4, "little")
