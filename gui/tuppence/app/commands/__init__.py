"""Runs a saved command, once or as a batch."""
