"""Conversations: their tree of entries, its file, and compaction."""
