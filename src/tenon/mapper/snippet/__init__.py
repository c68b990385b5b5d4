"""Merges snippets that leave unchanged code out.

`read` splits a snippet into hunks. For each, `candidates` finds the lines of the file that its lines may
stand for, `chains` links those in order, and `align` settles the two ends; `homes` places a hunk that
quotes nothing. `plan` picks a placement for every hunk, `skips` proposes markers that may be missing,
and `doubts` weighs what a whole plan deletes. `solve` accepts the best reading, or refuses.
"""
