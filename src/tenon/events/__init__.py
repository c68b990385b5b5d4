"""Event types and the one dispatcher."""
