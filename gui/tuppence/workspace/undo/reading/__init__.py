"""Reads the state of one path from the disk."""
