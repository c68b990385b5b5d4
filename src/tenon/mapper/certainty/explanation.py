"""Says in words why a reading of a snippet won, or why there is doubt."""

from collections.abc import Iterator

from tenon.mapper.certainty.evidence import Evidence
from tenon.mapper.certainty.reading import Reading
from tenon.mapper.certainty.verdict import Verdict
from tenon.mapper.snippet.placement import Placement

SHOWN_WIDTH = 50


def explain_verdict(verdict: Verdict) -> str:
    if not verdict.refusals:
        lines = ["Certain: the best reading keeps every rule, and passes the checks."]
    else:
        lines = [f"{'Doubtful' if verdict.readings else 'Refused'}: {verdict.refusals[0].reason}"]
    for number, reading in enumerate(verdict.readings.values(), 1):
        lines.append(f"Reading {number}, with a score of {reading.score:.1f}:")
        lines += [f"  {line}" for line in _account(verdict, reading)]
    return "\n".join(lines)


def _account(verdict: Verdict, reading: Reading) -> Iterator[str]:
    broken = verdict.broken_rules(reading)
    for placement in reading.placements:
        yield f"`{placement.hunk.lines[0].key[:SHOWN_WIDTH]}` {_effect(placement)}"
        for rule in dict.fromkeys(rule for rule, objection in broken if objection.placement is placement):
            yield f"  It breaks this rule: {rule.check.__doc__ or rule.message}"


def _effect(placement: Placement) -> str:
    layout = placement.layout
    first = layout.line_number(placement.start)
    if placement.start == placement.stop:
        where = f"is added above line {first}" if placement.start < layout.size else "is added at the end"
        return f"{where}, because {placement.shown_by}." if placement.shown_by else f"{where}, by a guess."
    span = f"stands at lines {first}-{layout.line_number(placement.stop - 1)}"
    if placement.is_idle:
        return f"{span}, and changes nothing."
    evidence = Evidence.of(placement)
    lines = placement.hunk.lines
    kept = [pair for pair in evidence.witnesses if lines[pair[0]].sign != "-"]
    quoted = sum(map(placement.is_quoted, kept))
    added = sum(line.sign != "-" for line in lines) - len(kept)
    deleted = placement.stop - placement.start - len(kept)
    rewritten = len(kept) - quoted
    return f"{span}. Lines quoted: {quoted}, rewritten: {rewritten}, added: {added}, deleted: {deleted}."
