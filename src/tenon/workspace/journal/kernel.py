"""What the kernel says of itself, which tells without loading anything whether a listener is to be had."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_MACHINES = ("x86_64", "aarch64")
_OLDEST = [5, 9]  # the first whose listener tells when its last process has gone


@cache
def offers_listener() -> bool:
    if sys.platform != "linux" or sys.maxsize < 2**32:
        return False
    system = os.uname()
    version = [int(number) for number in re.findall(r"\d+", system.release)[:2]]
    may_read_memory = _text("/proc/sys/kernel/yama/ptrace_scope").strip() in ("", "0", "1")
    has_action = "user_notif" in _text("/proc/sys/kernel/seccomp/actions_avail")
    return system.machine in _MACHINES and version >= _OLDEST and may_read_memory and has_action


def is_under_filter() -> bool:
    """If so, only a trial tells: the filter may forbid another, or have taken the one listener."""
    return "Seccomp:\t0" not in _text("/proc/self/status")


def _text(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(errors="replace")
    return ""
