"""Which files hold which identifiers, cached on disk in segments that are never modified.

A file counts as indexed while its stamp is the one that a segment recorded. New and changed files go into a
new segment, and segments that are small or mostly stale are folded into it. So a lost, damaged or doubled
segment costs only the time to read its files again, and two processes need no lock.
"""

import time
import zlib
from array import array
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from threading import Event

import msgspec

from tenon.core.paths import project_state, write_private
from tenon.workspace.search.sources import read_source
from tenon.workspace.search.words import identifiers, spell

INDEXING_SECONDS = 10  # a search; files that were not reached are matched by path until a later one
_SUFFIX = ".v1"
_SEGMENT_FILES = 5000
_SEGMENT_POSTINGS = 1_500_000
_SMALL_POSTINGS = 20_000
_LONGEST_IDENTIFIER = 100


class Segment(msgspec.Struct):
    names: list[str]
    stamps: list[int]
    lengths: list[int]  # distinct identifiers in each file; -1 if it is not to be searched
    vocabulary: bytes  # one spelled identifier a line
    ends: bytes  # uint32: where each line of `vocabulary` ends
    starts: bytes  # uint32: where each line's files begin in `postings`
    postings: bytes  # uint16: positions in `names`

    def count(self, needle: bytes) -> Counter[int]:
        """For each file, how many of its distinct identifiers hold `needle`."""
        ends = memoryview(self.ends).cast("I")
        starts = memoryview(self.starts).cast("I")
        runs = []
        position = 0
        while (found := self.vocabulary.find(needle, position)) >= 0:
            line = bisect(ends, found)
            runs.append(self.postings[starts[line] : starts[line + 1]])
            position = ends[line]
        return Counter(array("H", b"".join(runs)))


def segments(root: Path, stamps: dict[str, int], stop: Event) -> Iterator[tuple[Segment, set[int]]]:
    """Segments that cover the files in `stamps`, one in memory at a time, each with its up-to-date files."""
    folder = project_state(root) / "search"
    deadline = time.monotonic() + INDEXING_SECONDS
    waiting = dict(stamps)
    small: list[tuple[Path, Segment, set[int]]] = []
    for path in _stored(folder):
        segment = _load(path)
        listed = zip(segment.names, segment.stamps, strict=True) if segment else ()
        live = {at: name for at, (name, stamp) in enumerate(listed) if waiting.get(name) == stamp}
        if not segment or len(live) * 2 <= len(segment.names):
            _remove(path)
            continue
        for name in live.values():
            del waiting[name]
        if len(segment.postings) < 2 * _SMALL_POSTINGS and len(segment.names) < _SEGMENT_FILES // 10:
            small.append((path, segment, set(live)))
        else:
            yield segment, set(live)
    for path, segment, current in small:
        if waiting:
            waiting.update((segment.names[at], segment.stamps[at]) for at in current)
            _remove(path)
        else:
            yield segment, current
    while waiting and time.monotonic() < deadline and not stop.is_set():
        segment = _build(root, waiting, deadline, stop)
        if not stop.is_set():
            _save(folder, segment)
            yield segment, set(range(len(segment.names)))


def _build(root: Path, waiting: dict[str, int], deadline: float, stop: Event) -> Segment:
    """Take files from `waiting` until the segment is full."""
    segment = Segment([], [], [], b"", b"", b"", b"")
    holders: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    size = 0
    while waiting and len(segment.names) < _SEGMENT_FILES and size < _SEGMENT_POSTINGS:
        if stop.is_set() or time.monotonic() > deadline:
            break
        name, stamp = waiting.popitem()
        data = read_source(root, name)
        found = identifiers(data or b"")
        position = array("H", [len(segment.names)]).tobytes()
        for run in map(holders.__getitem__, found):
            run += position
        size += len(found)
        segment.names.append(name)
        segment.stamps.append(stamp)
        segment.lengths.append(-1 if data is None else len(found))
    if not stop.is_set():
        segment.vocabulary = spell(b"\n".join([identifier[:_LONGEST_IDENTIFIER] for identifier in holders]))
        lines = segment.vocabulary.splitlines(keepends=True)
        segment.ends = array("I", accumulate(map(len, lines))).tobytes()
        segment.starts = array("I", accumulate(map(len, holders.values()), initial=0)).tobytes()
        segment.postings = b"".join(holders.values())
    return segment


def _stored(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.suffix == _SUFFIX)
    except OSError:
        return []


def _file_name(data: bytes) -> str:
    return f"{len(data):x}-{zlib.crc32(data):08x}{_SUFFIX}"


def _load(path: Path) -> Segment | None:
    try:
        data = path.read_bytes()
        return msgspec.msgpack.decode(data, type=Segment) if path.name == _file_name(data) else None
    except (OSError, msgspec.DecodeError):
        return None


def _save(folder: Path, segment: Segment) -> None:
    data = msgspec.msgpack.encode(segment)
    with suppress(OSError):  # without a cache, searching is only slower
        write_private(folder / _file_name(data), data)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
