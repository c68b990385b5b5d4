"""Masks stand for secret values in what the model is sent, and never reach the disk."""

import os
import re
from _blake2 import blake2b
from collections.abc import Callable, Collection
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.core.secrets import assigned_secrets, is_secret_assignment, secret_spans, secret_values

KEY_MASK = "[redacted key]"
_START = "[redacted "
_LEARNED_CHARS = 2**18
_MASK = r"\[redacted (?:key|secret)(?: [0-9a-f]+)?\]"  # a tag that the model miscopied counts too


def without_keys(text: str, keys: Collection[str]) -> str:
    for key in sorted(keys, key=len, reverse=True):
        text = text.replace(key, KEY_MASK)
    return text


class Masks:
    """`keys` gives the providers' keys. `passed` are patterns for the variables that commands may have."""

    def __init__(self, keys: Callable[[], Collection[str]] = set, passed: Collection[str] = ()) -> None:
        self._keys = keys
        self._passed = passed
        self._issued: dict[str, str] = {}  # the value of each mask that was given out
        self._disclosed: set[str] = set()
        self._learned: frozenset[str] = frozenset()

    def hide(self, text: str) -> str:
        """`text` with a mask in place of each key and each secret value."""
        text = without_keys(text, self._keys())
        pieces = []
        done = 0
        for start, end in secret_spans(text):
            if start >= done and text[start:end] not in self._disclosed:
                pieces += [text[done:start], self._mask(text[start:end])]
                done = end
        text = "".join([*pieces, text[done:]])
        for value in sorted(self._known_in(text) - self._disclosed, key=len, reverse=True):
            text = text.replace(value, self._mask(value))
        return text

    def disclose(self, text: str) -> None:
        """The user chose to show the model this text, so its values are not masked from now on."""
        self._disclosed |= secret_values(text) | self._known_in(text)

    def learn(self, path: Path) -> None:
        """Mask from now on whatever this secret file assigns that could be a secret. Any thread may call."""
        with suppress(OSError), open(path, errors="replace") as file:
            self._learned |= assigned_secrets(file.read(_LEARNED_CHARS))

    def restore(self, text: str, source: str) -> str:
        """Put back the values that `source` holds. So a secret stays in its file, and spreads to no other."""
        if _START not in text:
            return text
        self.hide(source)  # after a resume, its masks have not been given out yet
        keys = [key for key in self._keys() if key in source]
        values = self._issued | ({KEY_MASK: keys[0]} if len(keys) == 1 else {})
        for mask in set(re.findall(_MASK, text)) & values.keys():
            if values[mask] in source and mask not in source:
                text = text.replace(mask, values[mask])
        return text

    def check(self, text: str, source: str = "") -> None:
        """Raise if `text` has a mask that `source`, which it replaces, does not spell out itself."""
        if _START not in text:
            return
        hidden = self.hide(source)
        for mask in set(re.findall(_MASK, text)):
            spelled_out = source.count(mask)
            also_stands_for_a_value = hidden.count(mask) > spelled_out
            if not spelled_out or (also_stands_for_a_value and text.count(mask) > spelled_out):
                raise TenonError(
                    f"{mask} is a mask for a secret that the model is not shown, so it cannot be written or "
                    "run. Leave the lines that hold it where they are, or read the value from a variable."
                )

    def _known_in(self, text: str) -> set[str]:
        """Values that are secret for where they came from, whatever they look like."""
        return {value for value in self._in_environment | self._learned if value in text}

    def _mask(self, value: str) -> str:
        tag = blake2b(value.encode(errors="replace"), key=self._salt, digest_size=4).hexdigest()
        mask = f"{_START}secret {tag}]"
        self._issued[mask] = value
        return mask

    @cached_property
    def _salt(self) -> bytes:
        """Keeps a weak password from being guessed by its tag. Stored, so that tags outlast a resume."""
        path = tenon_home() / "mask-salt"
        with suppress(OSError):
            return path.read_bytes()[:16]
        salt = os.urandom(16)
        with suppress(OSError):
            write_private(path, salt)
        return salt

    @cached_property
    def _in_environment(self) -> set[str]:
        return {
            value
            for name, value in os.environ.items()
            if is_secret_assignment(name, value)
            if not any(fnmatchcase(name, pattern) for pattern in self._passed)
        }
