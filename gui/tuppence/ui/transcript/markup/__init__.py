"""Cuts Markdown and diffs into rows, and colours code."""
