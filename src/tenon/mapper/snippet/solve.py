"""Places a snippet's hunks."""

from tenon.mapper.checks import check_merge
from tenon.mapper.markers import is_marker
from tenon.mapper.matcher import find
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import Source, Splice


def merge_snippet(source: Source, lines: list[str], path: str) -> str:
    hunks: list[list[str]] = [[]]
    for line in lines:
        if is_marker(line):
            hunks.append([])
        else:
            hunks[-1].append(line)
    splices = []
    for text in filter(str.strip, map("\n".join, hunks)):
        hunk = text.strip("\n").split("\n")
        first, last = find(source, hunk[:1]), find(source, hunk[-1:])
        if len(first) != 1 or len(last) != 1 or last[0].start < first[0].start:
            raise MergeRefused("Start and end this hunk on lines that occur once in the file.", text)
        splices.append(Splice(first[0].start, last[0].stop, hunk))
    merged = source.spliced(splices)
    check_merge(source.text, merged, path)
    return merged
