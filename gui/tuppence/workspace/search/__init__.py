"""Finds files in a folder."""
