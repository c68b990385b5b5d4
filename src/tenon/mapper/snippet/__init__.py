"""Proposes readings of a snippet that leaves unchanged code out, and ranks them. `certainty` judges them.

`elisions` cuts a snippet into hunks. `anchors` finds their lines in the file, `align` chains those into
placements, and `ends` settles how much each replaces; `homes` places what quotes nothing. `plan` picks a
placement for every hunk, `variants` adds what the snippet may have left unsaid, and `splicing` writes it out.
"""
