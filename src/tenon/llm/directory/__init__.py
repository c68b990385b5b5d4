"""Which providers and models there are, what is known of them, and their keys."""
