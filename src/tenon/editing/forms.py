"""The forms that an edit to one file can take. Each says what it makes of the file's text."""

import os
import re
from collections.abc import Callable
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.mapper import replace as replacing
from tenon.mapper.everywhere import replace_everywhere
from tenon.mapper.markers import is_marker
from tenon.mapper.patches import FilePatch, check_deletion, split_patch
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.reply.blocks import CodeBlock
from tenon.mapper.reply.titles import hinted_path
from tenon.mapper.rewrite import rewrite
from tenon.mapper.source import BOM

_QUOTES_ITS_PLACE = r"\s*(?:@@(?! -0,0)|<{5,9} ?SEARCH>?\s*\n(?!\s*={5}))"


class Edit(Struct, frozen=True, kw_only=True):
    path: str  # as it is typed
    text: str = ""
    block: CodeBlock | None = None  # the code block that it came from
    rivals: tuple[str, ...] = ()  # other files that `path` may just as well mean

    @property
    def may_create(self) -> bool:
        """Whether it makes sense for a file that does not exist."""
        return True

    def with_text(self, change: Callable[[str], str]) -> "Edit":
        return replace(self, text=change(self.text))

    def result(self, original: str | None, current: str | None) -> str | None:
        """What becomes of `current`, which earlier edits made of `original`. None is no file."""
        raise NotImplementedError


class WholeFile(Edit, frozen=True, kw_only=True):
    def result(self, original: str | None, current: str | None) -> str:
        return rewrite(current or "", self.text, self.path)


class Replacements(Edit, frozen=True, kw_only=True):
    pairs: tuple[tuple[str, str], ...]
    everywhere: frozenset[str] = frozenset()  # the old texts that may occur many times

    @property
    def may_create(self) -> bool:
        return len(self.pairs) == 1 and not self.pairs[0][0]

    def with_text(self, change: Callable[[str], str]) -> Edit:
        pairs = tuple((change(old), change(new)) for old, new in self.pairs)
        return replace(self, pairs=pairs, everywhere=frozenset(map(change, self.everywhere)))

    def result(self, original: str | None, current: str | None) -> str:
        text = current or ""
        for is_everywhere, pairs in groupby(self.pairs, lambda pair: pair[0] in self.everywhere):
            if is_everywhere:
                text = replace_everywhere(text, list(pairs))
            else:
                text = replacing.replace(text, list(pairs), self.path)
        return text


class Snippet(Edit, frozen=True, kw_only=True):
    """Anything that `tenon.merge` takes."""

    @property
    def has_markers(self) -> bool:
        return any(map(is_marker, self.text.splitlines()))

    @property
    def may_create(self) -> bool:
        return not self.quotes_removals and not self.has_markers

    @property
    def quotes_removals(self) -> bool:
        """Whether it spells out every line that it removes."""
        return bool(re.match(_QUOTES_ITS_PLACE, self.text))

    def result(self, original: str | None, current: str | None) -> str | None:
        from tenon.mapper.reply.combine import merge_next

        if current is None and not self.may_create:
            raise MergeRefused("There is no such file, and the edit is not the whole of one.")
        alternative = bool(self.block and self.block.alternative)
        text = self._without_label(current or "")
        return merge_next(original or "", current or "", text, self.path, alternative=alternative)

    def _without_label(self, current: str) -> str:
        """A first-line comment that repeats the heading's path is not code, unless the file has it too."""
        if not (current and self.block and self.block.named_by == "heading"):
            return self.text
        first, _, rest = self.text.partition("\n")
        repeats = os.path.basename(hinted_path("", first) or "") == os.path.basename(self.path)
        return rest if repeats and first.strip() not in current else self.text


class Patch(Snippet, frozen=True, kw_only=True):
    """One file's part of a unified diff or a V4A patch."""

    header: FilePatch
    has_real_hashes: bool = False  # models make them up
    may_be_cut: bool = False  # inside its last line

    @property
    def may_create(self) -> bool:
        return self.header.action == "add"

    @property
    def quotes_removals(self) -> bool:
        return True

    def result(self, original: str | None, current: str | None) -> str | None:
        if self.header.action == "delete":
            check_deletion(self.header.removed, current)
            return None
        if self.may_create:
            if current:
                raise TenonError("The patch adds this file, but it already exists. Update it instead.")
            return self._verified(None, rewrite("", self.text, self.path))
        if current is not None and not self.text:
            return current  # only its name or its mode changes
        return self._verified(current, super().result(original, current) or "")

    def spelling_of(self, text: str) -> Callable[[str], str] | None:
        """How to spell this file so that `text` has the first hash of git's `index` line, if it can."""
        before, _ = self.header.hashes or ("", "")
        spellings = (str, _with_lf, BOM.__add__)  # git may store plain newlines, and counts a byte order mark
        return next((each for each in spellings if _is_blob(each(text), before)), None)

    def _verified(self, old: str | None, new: str) -> str:
        """Git's `index` line names the result, so it settles what a paste loses: line endings, its end."""
        _, after = self.header.hashes or ("", "")
        spelling = str if old is None else self.spelling_of(old)
        if after and spelling:
            for text in (new, _with_lf(new), _with_lf(new).replace("\n", "\r\n")):
                if _is_blob(spelling(text), after):
                    return text
            if self.has_real_hashes:
                raise TenonError(
                    "The result would not have the hash in the diff's `index` line, so the diff was cut off "
                    "or altered. If you changed it on purpose, delete that line."
                )
        if self.may_be_cut:
            raise TenonError("The diff may be cut off inside its last line. If not, end it with a newline.")
        return new


def patch_edits(text: str, block: CodeBlock | None = None) -> list[Snippet]:
    """An edit for each file of a patch, or none if `text` is not a patch."""
    return [Patch(path=each.path, text=each.edit, header=each, block=block) for each in split_patch(text)]


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _is_blob(text: str, name: str) -> bool:
    from hashlib import sha1

    data = text.encode(errors="replace")
    digest = sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
    return bool(name) and digest.hexdigest().startswith(name)
