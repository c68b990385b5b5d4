"""Intents: how a request is routed, prompted, looped over and turned into edits."""
