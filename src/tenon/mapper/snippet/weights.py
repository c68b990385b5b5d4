"""The evidence for and against a reading of a snippet.

Each is a rough log-odds: a reading that scores one point more is about three times as likely.
"""

# Gains: finding a hunk's line in the file.
LINE = 4.0  # any line with words; its rare words add to this, and its twins take away
TOP_LINE = 8.0
STOCK_LINE = 3.0  # one that new code often has too, such as `return` or `</div>`
LEAST_LINE = 1.3
OUTER_CONTEXT = 2.0  # a hunk's outermost line, if the file has it, is nearly always context
CLOSES_SIGNPOST = 3.8  # the very line that ends a block which an earlier hunk began
SAME_NAME = 3.6  # a changed line that assigns or labels the same thing
SAME_DEFINITION = 3.0  # on top of that, if it defines it
SAME_CALL = 1.2  # a changed line that calls what the file calls only there
RENUMBERED = 2.8  # one in which only numbers changed
AT_FILE_END = 1.5  # no marker beyond the hunk, and nothing there in the file
HOME = 2.0  # the evident place for a hunk that quotes nothing
NOTED = 4.0  # a block that a comment says was removed
REFLOWED = 3.0  # one statement, on more lines or fewer
WHOLE_BLOCK = 3.0  # a block that the snippet ends in is written out in full
RETYPED = 7.0  # a new body with all the words of the old one
REWORDED = 2.0  # deleted lines whose words are all in the new ones
MOVED = 0.8  # the share of its gain that a line keeps when it is deleted here and added there

# Costs within a hunk.
CHANGE = 1.0  # each run of changes, since both changes and context come in runs
DELETING = 1.3  # each run of deleted lines, before its length counts
REPLACING = 2.0  # on top of that at a hunk's end, where no line vouches for it
APPENDING = 1.5  # on top of that, in a hunk that has the usual form of an addition
OTHER_NAME = 2.0
IN_SERIES = 3.0  # a changed line that is as like its neighbours as like the line it replaces
RESPACED = 1.2  # a blank line that only one side has
REINDENTED = 1.8
CROSSING = 8.0  # a deletion that runs out of its block
MISFIT = 4.0  # two lines that cannot follow one another
UNREACHABLE = 7.0
STUTTER = 4.0  # a new line that repeats the old line next to it
ADOPTION = 3.5  # old lines that end up under another header
WRAPPING = 2.5  # a new header, or its end, around elided lines
UNBALANCED = 1.5
UNMATCHED_MINUS = 12.0
IDLE = 3.8  # a hunk that changes nothing and is no signpost

# Costs between hunks.
OUT_OF_ORDER = 3.5
OVERLAPPING = 2.0
NOTHING_BEYOND = 0.7  # a marker that stands for nothing, at an end of the file
NOTHING_BETWEEN = 1.5  # the same between two hunks
NOTHING_INSIDE = 4.0  # the same where it stands for a block's body
OUTSIDE_SIGNPOST = 4.0
OUTSIDE_CONTEXT = 1.3
DEDENTED = 0.5
MISINDENTED = 2.5
LEFT_UNBALANCED = 4.0

# The cost of a hunk being new code with nothing to place it by: what every placement has to beat.
UNPLACED = 2.0
UNPLACED_FRAGMENT = 3.5  # it is not whole statements
UNPLACED_CONTEXT = 8.0  # it has no new line, or it closes a block that the snippet opened

# Costs of what a whole reading does.
LOST_BLOCK = 2.0  # a named block goes without a word
STILL_USED = 3.0  # a name loses its definition but not its uses
RESTATED = 3.0  # a new line has the name of one that stays in its block
UNWITNESSED = 4.0  # a block goes, with only a line like `}` beyond it

# The cost of a marker that the snippet left out.
SKIP = 5.0
SKIP_UNLIKELY = 2.0  # on top of that for a short run, and again beside new lines
SKIP_TO_NOTHING = 2.5  # on top of that, if the lines beyond it then change nothing
SKIP_TO_DEFINITION = 3.5
SKIP_WITHOUT_MARKERS = 1.5  # to a definition, in a snippet that has no markers at all
SKIP_IN_WHOLE_FILE = 8.0
SKIP_EVIDENT = -4.0

# How far apart readings must be.
MARGIN = 1.5  # the chosen one from every other
MARGIN_OVER_LITERAL = 2.5  # one that adds markers from one that does not
FALLBACK = 6.0  # at most: one that fails the checks from one that stands in for it
SPREAD = 11.0  # at most: the best from any that is still followed
