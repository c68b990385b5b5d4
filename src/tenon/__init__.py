"""Tenon."""
