"""Loading asyncio and msgspec without the modules that they import and may never use.

Those are a seventh of a start. While the two load, each such module has a stand-in, which imports the
real one at its first use and passes everything on to it. Whoever imports it afterwards gets the real one.
"""

import os
import sys
import typing
from importlib import import_module
from types import FrameType, ModuleType


def _extract_stack(frame: FrameType | None = None, limit: int | None = None) -> object:
    return import_module("traceback").extract_stack(frame or sys._getframe(1), limit)


# Each with the names that are asked for at once, and that can be answered without it.
_POSTPONED: dict[str, dict[str, object]] = {
    "asyncio.sslproto": {},
    "linecache": {},
    "locale": {},
    "msgspec.msgpack": {},
    "msgspec.toml": {},
    "msgspec.yaml": {},
    "platform": {"system": lambda: os.uname().sysname},  # for `uuid`, which does not ask on Windows
    "ssl": {"SSLSocket": ()},  # for `isinstance`: there are no such sockets yet
    "textwrap": {},
    "tokenize": {},
    "traceback": {"extract_stack": _extract_stack},  # for asyncio's debug mode
    "typing_extensions": {
        name: getattr(typing, name) for name in ("get_type_hints", "NotRequired", "Required")
    },
}


class _StandIn(ModuleType):
    def __getattr__(self, attribute: str) -> object:
        name = self.__name__
        if attribute == "__path__":  # `from ... import` asks; none of them is a package
            raise AttributeError(attribute)
        if sys.modules.get(name, self) is self:
            if attribute in _POSTPONED[name]:
                return _POSTPONED[name][attribute]
            sys.modules.pop(name, None)
        return getattr(import_module(name), attribute)


def load_libraries() -> None:
    if "asyncio" in sys.modules:
        return
    stand_ins = {name: _StandIn(name) for name in _POSTPONED if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        asyncio = import_module("asyncio")
        import_module("msgspec")
    finally:
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
    vars(asyncio).setdefault("sslproto", stand_ins["asyncio.sslproto"])  # some libraries count on that
