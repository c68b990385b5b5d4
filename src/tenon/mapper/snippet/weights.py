"""The evidence for and against a reading. It puts readings in order, and never makes one certain.

Each is a rough log-odds, set by hand: a reading that scores one point more is about three times as likely.
`benchmarks/mapper.py --weights` shows what each is worth.
"""

# Gains, for finding a hunk's line in the file.
LINE = 3.5  # a line with words; each word adds to this, and its twins take away
STOCK_LINE = 3.0  # one that new code often has too, such as `return` or `</div>`
OUTER_CONTEXT = 2.5  # a hunk's outermost line, if the file has it, is nearly always context
ALIKE = 10.0  # a changed line, times how much more alike than chance it is to an old one
SAME_NAME = 3.5  # a changed line that assigns or labels the same thing; twice this if it defines it
ONLY_EXTENDED = 1.5  # a changed line that has all of the old one
EXPECTED_CLOSER = 2.5  # the very line that ends the block which the previous hunk is in
AT_FILE_END = 2.0  # no marker beyond the hunk, and nothing there in the file
REDONE = 6.0  # old lines at a hunk's end, times the share of their names that the new lines have
WHOLE_BLOCK = 3.0  # the definition that the snippet ends in is written out in full
EVIDENT_HOME = 2.5  # the snippet shows where a hunk goes, though it quotes nothing
RENAMED_BLOCK = 6.0  # all that the lines of a block under a new name may gain

# Costs within a hunk.
CHANGE = 1.3  # each run of changes, since both changes and context come in runs
OPEN_DELETION = 2.0  # lines go at a hunk's end, where no quoted line vouches for it
OTHER_NAME = 3.0  # a changed line is about something else than the old one
IN_SERIES = 2.5  # it is as like the old line's neighbours as like that line
LIKELY_SIBLING = 2.5  # a block that may be new, and has context beside it, replaces an old one
REINDENTED = 1.5
CROSSING = 8.0  # a deletion runs out of its block
MISFIT = 5.0  # two lines that cannot follow one another
UNMATCHED_MINUS = 12.0

# Costs between hunks.
OUT_OF_ORDER = 4.0
OUTSIDE_SIGNPOST = 3.5
EMPTY_MARKER = 1.5  # a marker stands for nothing
MISINDENTED = 3.0
UNBALANCED = 5.0

# Costs of a whole reading.
FORGOTTEN_MARKER = 6.0  # half of this before a definition
HARM = 3.0  # each doubt of a kind that would break the program

SPREAD = 12.0  # how far behind the best a reading is still followed
