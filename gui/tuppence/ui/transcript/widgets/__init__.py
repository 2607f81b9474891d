"""Draws each kind of row."""
