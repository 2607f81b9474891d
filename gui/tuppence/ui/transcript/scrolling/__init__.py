"""Lays out the rows in sight, scrolls them and copies a selection."""
