"""Merges snippets that leave unchanged code out."""
