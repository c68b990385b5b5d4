"""Features that are extensions like any other, on the public API alone."""
