"""Paths, patterns, and safe reading and writing of files."""
