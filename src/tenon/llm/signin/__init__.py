"""Signing in through a browser."""
