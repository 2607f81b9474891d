"""Decides what a command may read and change, and has the system enforce it."""
