"""Decides whether the best reading of a snippet is certain, by rules that never look at a score.

`evidence` says what the snippet shows of one hunk, and `reading` what all the hunks do to the file's names.
The rules are in `place_rules`, `loss_rules` and `addition_rules`. `verdict` applies them.
"""
