"""Parses Markdown into rows, and colours code."""
