"""The evidence for and against a reading of a snippet.

Each is a rough log-odds: a reading that scores one point more is about three times as likely. They were set
by reasoning, then fitted to labelled snippets with a wrong merge counting as seven refusals.
"""

# Gains: finding a hunk's line in the file.
LINE = 4.0  # any line with words; its rare words add to this, and its twins take away
TOP_LINE = 8.0
STOCK_LINE = 3.0  # one that new code often has too, such as `return` or `</div>`
LEAST_LINE = 1.3
OUTER_CONTEXT = 2.5  # a hunk's outermost line, if the file has it, is nearly always context
CLOSES_SIGNPOST = 2.7  # the very line that ends a block which an earlier hunk began
SAME_NAME = 3.9  # a changed line that assigns or labels the same thing
SAME_DEFINITION = 3.0  # on top of that, if it defines it
SAME_CALL = 0.9  # a changed line that calls what the file calls only there
SAME_FRAME = 2.0  # a changed line that begins as only that one does, and ends as it does
WRAPPED = 1.4  # a statement on several lines that is like one line of the file
RENUMBERED = 2.8  # one in which only numbers changed
AT_FILE_END = 1.9  # no marker beyond the hunk, and nothing there in the file
HOME = 2.0  # the evident place for a hunk that quotes nothing
NOTED = 4.0  # a block that a comment says was removed
REFLOWED = 1.9  # one statement, on more lines or fewer
WHOLE_BLOCK = 3.1  # a block that the snippet ends in is written out in full
RETYPED = 7.3  # a new body with all the words of the old one
REWORDED = 2.5  # deleted lines whose words are all in the new ones
REWORDED_END = 1.8  # the same at a hunk's end
MOVED = 0.8  # the share of its gain that a line keeps when it is deleted here and added there

# The odds that a line is a changed copy of an old one, and not a new line beside it.
OLD_WORDS_KEPT = 2.0
NEW_WORDS_OLD = 1.9
SAME_LETTERS = 1.6
ALL_WORDS_KEPT = 1.2
ONLY_SHORTER = 3.6
OTHER_SHAPE = 1.2  # only one of them opens a block
ALONE = 0.5
SAID_TO_BE_NEW = 2.0
NEW_BY_DEFAULT = 3.0

# The odds that the new lines at a hunk's end replace the old statement beside it, by the signs of that.
REWRITE = {
    "old words kept": 1.6,
    "many lines lost": -0.3,
    "nearly all old words kept": 1.0,
    "new words explained": 2.0,
    "same name": 0.9,
    "both exit": 3.1,
    "other name": -1.2,
    "top": -0.7,
    "said to be new": -1.2,
    "nothing new": -2.3,
    "blank in the file": -1.3,
    "after context": -0.4,
    "blank beyond": 0.6,
    "in a series": -1.6,
    "no marker": 1.4,
    "level marker": -1.9,
    "further": 1.6,
    "always": -0.9,
}
REWRITE_SCALE = 1.4  # how much those odds count beside all else

# Costs within a hunk.
CHANGE = 1.3  # each run of changes, since both changes and context come in runs
DELETING = 1.3  # each run of deleted lines, before its length counts
REPLACING = 2.6  # on top of that at a hunk's end, where no line vouches for it
APPENDING = 2.3  # on top of that, in a hunk that has the usual form of an addition
OTHER_NAME = 2.5
IN_SERIES = 2.5  # a changed line that is as like its neighbours as like the line it replaces
IN_SERIES_ALONE = 1.3
LESS_ALIKE = 12.0  # times the share of letters by which a lone line is more like some other line
RESPACED = 1.0  # a blank line that only one side has
REINDENTED = 1.2
SHORTENED = 1.5  # the rest of a statement that is now one line, if none of its words stay
REORDERED = 2.3  # lines beside a hunk's end that it has elsewhere
MERGING = 4.1  # a deletion that makes one block of two
PAST_A_TWIN = 2.0  # a deletion that takes a line like the one that it ends at
UNSHIFTED = 3.6  # a hunk stays at its own depth, though its first line is deeper in the file
CROSSING = 8.0  # a deletion that runs out of its block
MISFIT = 4.7  # two lines that cannot follow one another
UNREACHABLE = 7.0
STUTTER = 4.0  # a new line that repeats the old line next to it
ADOPTION = 3.9  # old lines that end up under another header
WRAPPING = 2.3  # a new header, or its end, around elided lines
UNBALANCED = 0.8
UNMATCHED_MINUS = 12.0
IDLE = 4.0  # a hunk that changes nothing and is no signpost

# Costs between hunks.
OUT_OF_ORDER = 4.1
OVERLAPPING = 2.0
NOTHING_BEYOND = 0.8  # a marker that stands for nothing, at an end of the file
NOTHING_BETWEEN = 1.8  # the same between two hunks
NOTHING_INSIDE = 4.2  # the same where it stands for a block's body
OUTSIDE_SIGNPOST = 3.3
OUTSIDE_CONTEXT = 1.2
SHIFTED_PAST_CONTEXT = 1.3  # the hunk moves sideways, though its last line is right as it stands
DEDENTED = 0.7
MISINDENTED = 3.3
LEFT_UNBALANCED = 4.0

# The cost of a hunk being new code with nothing to place it by: what every placement has to beat.
UNPLACED = 1.7
UNPLACED_FRAGMENT = 4.7  # it is not whole statements
UNPLACED_CONTEXT = 8.0  # it has no new line, or it closes a block that the snippet opened

# Costs of what a whole reading does.
LOST_BLOCK = 1.4  # a named block goes without a word
STILL_USED = 3.2  # a name loses its definition but not its uses
RESTATED = 2.0  # a new line has the name of one that stays in its block
UNWITNESSED = 2.8  # a block goes, with only a line like `}` beyond it

# The cost of a marker that the snippet left out.
SKIP = 5.7
SKIP_UNLIKELY = 3.1  # on top of that for a short run, and again beside new lines
SKIP_IN_REWRITE = 1.5  # on top of that, after the header of a whole block whose next line is new
SKIP_TO_NOTHING = 2.7  # on top of that, if the lines beyond it then change nothing
SKIP_TO_DEFINITION = 4.5
SKIP_WITHOUT_MARKERS = 1.1  # to a definition, in a snippet that has no markers at all
SKIP_IN_WHOLE_FILE = 8.0
SKIP_EVIDENT = -4.0

# How far apart readings must be.
MARGIN = 1.5  # the chosen one from every other
MARGIN_OVER_LITERAL = 2.5  # one that adds markers from one that does not
FALLBACK = 6.0  # at most: one that fails the checks from one that stands in for it
SPREAD = 11.0  # at most: the best from any that is still followed
