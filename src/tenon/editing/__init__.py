"""The one route from any edit to the transaction.

Code blocks, the editing tools, extensions and `tenon apply` each state their edit in one of the `forms`, and
hand it to a `Changeset`. That maps it, puts any `doubt` to the edit's `author`, and stages the result.
"""

from tenon.editing.author import Author
from tenon.editing.changeset import Changeset
from tenon.editing.doubt import Doubt
from tenon.editing.forms import Edit, Replacements, Snippet, WholeFile, patch_edits
from tenon.editing.targets import Targets, as_pasted, edits_of

__all__ = [
    "Author",
    "Changeset",
    "Doubt",
    "Edit",
    "Replacements",
    "Snippet",
    "Targets",
    "WholeFile",
    "as_pasted",
    "edits_of",
    "patch_edits",
]
