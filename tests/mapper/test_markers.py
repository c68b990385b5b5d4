import pytest

from tenon.mapper.markers import is_marker, removal_subject


@pytest.mark.parametrize(
    "line",
    [
        "// ... existing code ...",
        "    # ...existing code...",
        "{/* ... rest of the form ... */}",
        "<!-- rest of the README unchanged -->",
        "/* ... */",
        "-- … other handlers",
        "# (existing imports)",
        "// Rest of the component remains the same",
        "// Existing methods...",
        "// ... (keep the rest as it is)",
        "... existing code ...",
    ],
)
def test_markers(line):
    assert is_marker(line)


@pytest.mark.parametrize(
    "line",
    [
        "...",
        "...rest,",
        "//",
        "def f(): ...",
        'print("... existing code ...")',
        "# Counts up 0, 1, 2, ... and wraps",
        "# ...but other kinds need a grid.",
        "// Check for an existing user",
        "// Return the value unchanged",
        "// Loading...",
        "# Other helpers",
    ],
)
def test_other_lines(line):
    assert not is_marker(line)


def test_removal_notes_give_their_subject():
    assert removal_subject("# removed old_parser") == "old_parser"
    assert removal_subject("// close() removed - no longer needed") == "close()"
    assert removal_subject("// Items are removed in order") is None
