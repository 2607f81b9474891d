"""Decides whether a tool call may run, must ask, or is refused."""
